import { STRENGTH_MARGINS } from "../charts/strength-chart.js";

const [LEFT, RIGHT] = STRENGTH_MARGINS.map((share) => `${100 * share}%`);

/** What the playground adds to the report's styles. A slider's thumb is 16 pixels wide. */
export const PLAY_STYLE = `
[hidden] { display: none !important; }
body { max-width: 1500px; }
header { display: flex; flex-wrap: wrap; align-items: center; gap: 8px 16px; padding: 14px 0 0; }
header > div { flex: 1 1 260px; min-width: 0; }
h1 { font-size: 18px; }
main { display: grid; grid-template-columns: 350px minmax(0, 1fr); gap: 0 12px; align-items: start; }
aside { position: sticky; top: 0; max-height: 100vh; overflow-y: auto; }
section { margin: 0; }
aside .card { padding: 12px; }
aside select { max-width: 100%; }
.advice { font-size: 18px; }
.gates { display: flex; flex-wrap: wrap; gap: 4px; }
.controls { align-items: center; margin: 6px 0 0; }
input[type="number"] { width: 84px; }
input:invalid { border-color: var(--fail); }
button[aria-disabled="true"] { opacity: .5; cursor: default; }
.wide { display: grid; gap: 2px; }
textarea { width: 100%; padding: 6px 8px; border: 1px solid var(--rule); border-radius: 6px; background: var(--paper); color: var(--ink); font: inherit; resize: vertical; field-sizing: content; max-height: 12em; }
[name="message"] { min-height: 3.6em; }

.curve { position: relative; }
.curve svg { display: block; width: 100%; height: auto; }
.cursor { position: absolute; bottom: 0; left: calc(${LEFT} + var(--at) * (100% - ${LEFT} - ${RIGHT}) - 1px); width: 2px; height: 54%; background: var(--ink); opacity: .35; pointer-events: none; }
[name="slider"] { width: calc(100% - ${LEFT} - ${RIGHT} + 16px); margin: 0 0 0 calc(${LEFT} - 8px); padding: 0; border: 0; accent-color: var(--series-0); }

.asked { display: flex; align-items: start; justify-content: space-between; gap: 4px 12px; flex-wrap: wrap; font-weight: 600; }
.asked .said { flex: 1 1 200px; }
.asked button, .answer button { color: var(--muted); font-size: 12px; font-weight: 400; }
.answers { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(200px, 100%), 1fr)); gap: 12px; margin-top: 8px; }
.answer { padding-left: 8px; border-left: 2px solid var(--rule); }
.answer:nth-child(2) { border-color: var(--series-0); }
.answer h2 { color: var(--muted); font-size: 12px; }
.answer output { display: block; min-height: 1.5em; font-size: 12px; }
.answer .note:empty { display: none; }
.answer .fail { color: var(--fail); }
.token { border-radius: 2px; background: color-mix(in srgb, var(--hue) var(--shade), transparent); }
.token:is(:hover, :focus) { outline: 1.5px solid var(--ink); }
.ramp { display: inline-block; width: 90px; height: 10px; border-radius: 3px; background: linear-gradient(to right, color-mix(in srgb, var(--series-1) 50%, transparent), transparent, color-mix(in srgb, var(--series-0) 50%, transparent)); }

@media (max-width: 900px) {
  main { display: block; }
  aside { position: static; max-height: none; }
  .curve, #strength { max-width: 420px; }
}
`;
