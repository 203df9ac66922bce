// The series follow Okabe and Ito's palette, whose hues stay apart under the common kinds of colour blindness.
export const LIGHT = `
  color-scheme: light;
  --page: #f5f6f8; --paper: #ffffff; --ink: #1b2028; --muted: #5a6472; --rule: #d9dde3; --zone: #e2eef7;
  --pass: #075a94; --pass-back: #dfeefa; --fail: #a03c00; --fail-back: #fce9dc; --warn: #7a5600; --warn-back: #fdf3d4;
  --unsteered: #858e9a; --series-0: #0072b2; --series-1: #d55e00; --series-2: #009e73; --series-3: #c0609a;
  --series-4: #b98000; --series-5: #3b9ad1;`;

const DARK = `
  color-scheme: dark;
  --page: #11151b; --paper: #1a2029; --ink: #e8ebf0; --muted: #a2acba; --rule: #36404d; --zone: #203548;
  --pass: #97d0f7; --pass-back: #17364e; --fail: #ffb787; --fail-back: #482815; --warn: #f2d270; --warn-back: #3b3214;
  --unsteered: #8b95a3; --series-0: #4aa8e0; --series-1: #f0863a; --series-2: #2fc59b; --series-3: #e093c1;
  --series-4: #e6c440; --series-5: #a9dcf7;`;

/** A table is given the first of these widths that it fits in, since a style sheet cannot ask for any other. */
export const STACKING_WIDTHS = [280, 360, 440, 520, 600, 680, 760, 840, 920, 1040, 1150, 10_000];

const stacked = (width: number): string => `
@container (width < ${width}px) {
  .needs-${width}, .needs-${width} tbody { display: block; }
  .needs-${width} thead { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
  .needs-${width} tbody tr {
    display: var(--row, grid); grid-template-columns: repeat(auto-fill, minmax(min(var(--cell), 100%), 1fr));
    gap: 0 8px; padding: 8px 0;
  }
  .grid .needs-${width} tbody tr > * { padding: 0; width: auto; text-align: left; white-space: normal; overflow-wrap: anywhere; }
  .grid .needs-${width} tbody th { grid-column: 1 / -1; font-weight: 600; }
  .needs-${width} td { display: grid; grid-row: span 2; grid-template: subgrid / minmax(0, 1fr); }
  .needs-${width} td:not([data-label]) { display: none; }
  .needs-${width} td::before { content: attr(data-label); align-self: end; padding-top: 8px; color: var(--muted); font-size: 11px; }
}`;

export const STYLE = `
:root { ${LIGHT} }
@media screen { :root[data-theme="dark"] { ${DARK} } }
@media screen and (prefers-color-scheme: dark) { :root:not([data-theme]) { ${DARK} } }
* { box-sizing: border-box; }
body {
  max-width: 1240px; margin: 0 auto; padding: 0 24px 64px; background: var(--page); color: var(--ink);
  font: 14px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: break-word;
}
:root:not(.scripted) .needs-script { display: none; }
a { color: inherit; }
a[aria-current] { color: var(--pass); text-decoration-thickness: 2px; }
h1 { margin: 0; font-size: 26px; line-height: 1.3; }
h2 { margin: 0; font-size: 19px; }
h3 { margin: 14px 0 0; font-size: 16px; }
h4, .card > h3 { margin: 0; }
header { padding: 24px 0 8px; }
section { margin-top: 28px; }
main :is(a, button, input, select, summary, [tabindex]) { scroll-margin-top: calc(var(--bar, 64px) + 16px); }
[tabindex="-1"]:is(section, #verdict) { outline: none; }
code { padding: 0 3px; border-radius: 4px; background: color-mix(in srgb, var(--rule) 45%, transparent); font-size: .92em; overflow-wrap: anywhere; }
small, .note, .empty, dt { color: var(--muted); font-weight: 400; }
abbr { text-decoration: underline dotted var(--unsteered); text-underline-offset: 3px; cursor: help; }
.brand { margin: 0; color: var(--muted); font-size: 12px; font-weight: 600; letter-spacing: .08em; text-transform: uppercase; }
code.flag { white-space: nowrap; }
.tally { margin: 14px 0 0; }
.ship { --advice: var(--pass); }
.use-prompt, .undecided { --advice: var(--warn); }
.do-not-ship { --advice: var(--fail); }
.card.decision { border-left: 6px solid var(--advice, var(--rule)); }
.decision > p { margin: 4px 0; }
.advice { color: var(--advice); font-size: 22px; font-weight: 700; line-height: 1.3; }
.reason { font-size: 16px; }
.row-advice { display: block; color: var(--advice); font-size: 12px; }
.sample { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(max(260px, 40%), 100%), 1fr)); gap: 6px 18px; margin: 10px 0; font-size: 13px; }
.sample > .said { grid-column: 1 / -1; color: var(--muted); }
.sample > div { padding-left: 8px; border-left: 2px solid var(--rule); }
.sample > div:last-child { border-color: var(--series-0); }
.said { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
.unmet { color: var(--fail); }
.legend { margin-top: 8px; }
.note { margin: 4px 0; font-size: 13px; }
.empty { font-style: italic; }
.number { text-align: right; }
.number + :is(th, td):not(.number) { padding-left: 10px; }
.terms { margin: 10px 0 0; padding: 0; columns: 340px; column-gap: 24px; color: var(--muted); font-size: 12px; list-style: none; }
.terms li { padding-left: 1em; text-indent: -1em; break-inside: avoid; }
dfn { color: var(--ink); font-style: normal; font-weight: 600; }

.bar, .tools { position: sticky; top: 0; z-index: 1; display: flex; align-items: center; gap: 12px; background: var(--page); }
.bar { padding: 8px 0; border-bottom: 1px solid var(--rule); font-size: 13px; }
nav { display: flex; flex: 1; flex-wrap: wrap; gap: 2px 14px; }
nav a { color: var(--muted); text-decoration: none; }
nav a:hover { color: var(--ink); text-decoration: underline; }
label { display: inline-flex; align-items: center; gap: 6px; min-width: 0; max-width: 100%; color: var(--muted); white-space: nowrap; }
button, select, input {
  min-width: 0; padding: 3px 8px; border: 1px solid var(--rule); border-radius: 6px;
  background: var(--paper); color: var(--ink); font: inherit;
}
select { max-width: 200px; text-overflow: ellipsis; }
button { flex: none; }
button, summary { cursor: pointer; }

.card, figure { border: 1px solid var(--rule); border-radius: 10px; background: var(--paper); }
.card { margin-top: 12px; padding: 14px 18px; }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(var(--chart), 100%), 1fr)); gap: 12px; margin-top: 12px; }
figure { position: relative; margin: 0; padding: 8px; }
figure svg { display: block; max-width: 100%; height: auto; margin: 0 auto; }
figure button { position: absolute; top: 8px; right: 8px; padding: 1px 6px; color: var(--muted); font-size: 11px; }

.grid { position: relative; container-type: inline-size; overflow-x: auto; }
table { width: 100%; margin: 6px 0; border-collapse: collapse; table-layout: fixed; font-size: 13px; }
th, td { padding: 7px 5px; text-align: left; vertical-align: top; }
thead th, .item-head { color: var(--muted); font-size: 12px; font-weight: 600; vertical-align: bottom; }
tbody tr { border-top: 1px solid var(--rule); }
td small, th small, dd small { display: block; font-size: 12px; }
td.number { white-space: nowrap; }
td.number small { font-size: 11px; }
.verdict .chip { margin-bottom: 3px; }
.doubt { color: var(--warn); }
.doubt:empty { display: none; }

.map { padding: 4px 6px 0; }
.map h4 { padding-right: 52px; font-size: 13px; }
.map .note { margin: 0; font-size: 12px; }
.map tbody tr { border: 0; }
.map :is(th, td) { padding: 2px; vertical-align: middle; }
.map .number, .heat { text-align: center; }
.map tbody th { font-weight: 400; }
.heat { padding: 5px 3px; border-radius: 4px; }
.heat small { color: inherit; }
.heat.marked { outline: 1.5px solid; outline-offset: -1.5px; }

.chip, .mark { display: inline-block; padding: 1px 9px; border-radius: 6px; font-size: 13px; font-weight: 600; white-space: nowrap; }
.chips { display: flex; gap: 3px; }
.chips .chip { width: 36px; padding: 1px 0; text-align: center; }
.mark { margin-right: 4px; border: 1px solid; background: var(--warn-back); color: var(--warn); font-size: 12px; line-height: 1.5; vertical-align: middle; }
.pass { color: var(--pass); }
.fail { color: var(--fail); }
.chip.pass { background: var(--pass-back); }
.chip.pass:not(.doubted) { background: var(--pass); color: var(--paper); }
.chip.fail { background: var(--fail-back); }
.chip.incomplete { outline: 1px dashed; outline-offset: -1px; color: var(--muted); }
.warnings { margin: 6px 0 0; padding: 10px 12px 10px 30px; border-radius: 8px; background: var(--warn-back); font-size: 13px; list-style: "!  "; }
.warnings li::marker { color: var(--warn); font-weight: 700; }

.controls { display: flex; flex-wrap: wrap; gap: 8px 16px; margin-bottom: 8px; font-size: 13px; }
.item-line { display: grid; grid-template-columns: minmax(0, 1fr) 44px 76px 70px 70px 110px; gap: 0 14px; padding: 6px 0; }
.item-head { text-transform: capitalize; }
.item { border-top: 1px solid var(--rule); }
.question { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.question::before { content: "▸ "; color: var(--muted); }
.item[open] .question { white-space: pre-wrap; }
.item[open] .question::before { content: "▾ "; }
.view { padding: 2px 0; background: var(--page); font-size: 13px; }
.view > :first-child { padding-left: 12px; }
pre { margin: 0 0 6px; padding: 8px 12px; border-radius: 8px; background: var(--page); font-size: 12px; white-space: pre-wrap; overflow-wrap: anywhere; }
dd { margin: 0; }
.facts { display: grid; grid-template-columns: auto 1fr; gap: 4px 16px; font-size: 12px; }
.facts dd { overflow-wrap: anywhere; }
#paragraph { margin-top: 0; }

.written h4 small { font-size: 13px; }
.written tbody th { font-weight: 400; }
.turn { margin-bottom: 4px; color: var(--muted); font-size: 12px; }
.turn b { text-transform: capitalize; }
.earlier summary { color: var(--muted); font-size: 12px; }
.written td:last-child > div { padding-left: 8px; border-left: 2px solid var(--series-0); }
.rise { color: var(--ink); }
.written .chip { padding: 0 6px; font-size: 12px; }
.written .controls { margin-top: 14px; }
${STACKING_WIDTHS.map(stacked).join("")}

.picked-only.other-task, .picked-only > .other-task { display: none; }
@media screen {
  .other-task, .print-only, .fold:not([open]) + div { --row: none; display: none; }
  section:has(.absent:not(.other-task)) > .legend { display: none; }
}
@media screen and (max-width: 720px) {
  body { padding: 0 10px 32px; }
  h1 { font-size: 20px; }
  .bar { display: contents; }
  .tools { justify-content: space-between; padding: 8px 0; border-bottom: 1px solid var(--rule); }
  .tools:not(:has(select)) { position: static; }
  .view > :first-child { padding-left: 0; color: var(--muted); }
  .card { padding: 12px; }
  
  .item-line { grid-template-columns: 44px 72px 64px 54px minmax(0, 1fr); gap: 0 6px; font-size: 12px; }
  .item-line > :first-child { grid-column: 1 / -1; font-size: 13px; }
}
@page { margin: 12mm; }
@media print {
  /* On A4, this leaves the room of a laptop's screen. */
  body { max-width: none; padding: 0; background: none; print-color-adjust: exact; zoom: .7; }
  .bar, button, .absent { display: none; }
  abbr { text-decoration: none; }
  figure, tr, .decision, .verdict, [data-table], .terms, .item-line { break-inside: avoid; }
  h2, h3, h4, :is(h2, h4) + .note, .fold { break-after: avoid; }
  .grid { overflow: visible; }
  .question { white-space: normal; }
}
`;
