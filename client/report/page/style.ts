// The series follow Okabe and Ito's palette, whose hues stay apart under the common kinds of colour blindness.
const LIGHT = `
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

export const STYLE = `
:root { ${LIGHT} scroll-padding-top: 64px; }
@media screen { :root[data-theme="dark"] { ${DARK} } }
@media screen and (prefers-color-scheme: dark) { :root:not([data-theme]) { ${DARK} } }
* { box-sizing: border-box; }
body {
  max-width: 1240px; margin: 0 auto; padding: 0 24px 64px; background: var(--page); color: var(--ink);
  font: 14px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: break-word;
}
:root:not(.scripted) .needs-script { display: none; }
a { color: inherit; }
h1 { margin: 0; font-size: 26px; line-height: 1.3; }
h2 { margin: 0; font-size: 19px; }
h3 { margin: 14px 0 0; font-size: 16px; }
h4, .card > h3 { margin: 0; }
header { padding: 24px 0 8px; }
section { margin-top: 28px; }
small, .note, .empty, dt { color: var(--muted); font-weight: 400; }
.brand { margin: 0; color: var(--muted); font-size: 12px; font-weight: 600; letter-spacing: .08em; text-transform: uppercase; }
.note { margin: 4px 0; font-size: 13px; }
.empty { font-style: italic; }
.number { text-align: right; }
.number + :is(th, td):not(.number) { padding-left: 18px; }

nav {
  position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; align-items: center; gap: 4px 16px;
  padding: 8px 0; border-bottom: 1px solid var(--rule); background: var(--page); font-size: 13px;
}
nav a { color: var(--muted); text-decoration: none; }
nav a:hover { color: var(--ink); text-decoration: underline; }
.spacer { flex: 1; }
label { display: inline-flex; align-items: center; gap: 6px; max-width: 100%; color: var(--muted); }
button, select, input {
  min-width: 0; padding: 3px 8px; border: 1px solid var(--rule); border-radius: 6px;
  background: var(--paper); color: var(--ink); font: inherit;
}
select { max-width: 240px; }
button, summary { cursor: pointer; }

.card, figure { border: 1px solid var(--rule); border-radius: 10px; background: var(--paper); overflow-x: auto; }
.card { margin-top: 12px; padding: 14px 18px; }
.charts { display: flex; flex-wrap: wrap; gap: 12px; margin-top: 12px; }
figure { position: relative; flex: auto; max-width: 100%; margin: 0; padding: 10px 11px; }
figure svg { display: block; margin: 0 auto; }
figure button { position: absolute; top: 8px; right: 8px; padding: 1px 6px; color: var(--muted); font-size: 11px; }

table { width: 100%; margin: 6px 0; border-collapse: collapse; }
th, td { padding: 7px 14px 7px 0; text-align: left; vertical-align: top; }
thead th, .item-head { color: var(--muted); font-size: 12px; font-weight: 600; vertical-align: bottom; }
.item-head { text-transform: capitalize; }
tbody tr { border-top: 1px solid var(--rule); }
td small, th small { display: block; font-size: 12px; }
td.number, .verdict th small { white-space: nowrap; }
.verdict td small { margin-top: 3px; }
.verdict em { color: var(--warn); font-size: 12px; }
.chip, .mark { display: inline-block; margin-right: 4px; padding: 1px 9px; border-radius: 6px; font-size: 13px; font-weight: 600; white-space: nowrap; }
.mark { border: 1px solid; background: var(--warn-back); color: var(--warn); font-size: 12px; line-height: 1.5; vertical-align: middle; }
.pass { color: var(--pass); }
.fail { color: var(--fail); }
.chip.pass { background: var(--pass); color: var(--paper); }
.chip.fail { background: var(--fail-back); }
.chip.incomplete { outline: 1px dashed; outline-offset: -1px; color: var(--muted); }
.warnings { margin: 6px 0 0; padding: 10px 12px 10px 30px; border-radius: 8px; background: var(--warn-back); font-size: 13px; list-style: "!  "; }
.warnings:empty { display: none; }
.warnings li::marker { color: var(--warn); font-weight: 700; }

.controls { display: flex; flex-wrap: wrap; gap: 8px 16px; margin-bottom: 8px; font-size: 13px; }
.item-head, .item summary { display: grid; grid-template-columns: minmax(200px, 1fr) 44px 70px 70px 70px 110px; gap: 14px; padding: 6px 0; }
.item { border-top: 1px solid var(--rule); }
.question { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.question::before { content: "▸ "; color: var(--muted); }
.item[open] .question { white-space: pre-wrap; }
.item[open] .question::before { content: "▾ "; }
pre { margin: 4px 0 12px; padding: 12px; border-radius: 8px; background: var(--page); font-size: 12.5px; white-space: pre-wrap; overflow-wrap: anywhere; }
dl { display: grid; grid-template-columns: minmax(80px, 1fr) 3fr; gap: 4px 16px; font-size: 12px; overflow-wrap: anywhere; }
dd { margin: 0; }

.written table { table-layout: fixed; }
.written th:first-child { width: 22%; }
.written td { white-space: pre-wrap; overflow-wrap: anywhere; }
.written .controls { margin-top: 14px; }

@media screen { .other-task { display: none; } }
@media (max-width: 720px) { body { padding: 0 12px 32px; } nav { position: static; } }
@media print {
  body { background: none; print-color-adjust: exact; }
  nav, button { display: none; }
  figure, tr { break-inside: avoid; }
  figure svg { max-width: 100%; height: auto; }
}
`;
