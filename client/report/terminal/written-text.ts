import wrapAnsi from "wrap-ansi";
import { GATES } from "../../verdict/gates.js";
import type { Result } from "../../verdict/result.js";
import type { TextVerdict } from "../../verdict/text-verdict.js";
import { GATE_NAMES } from "../../verdict/wording.js";
import { cellText } from "../tables/table.js";
import { textCells, textNotes } from "../tables/text-table.js";
import { describeJudged, unique } from "../wording.js";
import { gateCells } from "./gate-cells.js";
import { hanging } from "./layout.js";
import { textStanding } from "./standing.js";
import { table } from "./table.js";

/** One task's text verdicts, with their figures and notes. */
export function describeWritten(results: Result[]): string {
  const texts = results.map(({ text }) => text as TextVerdict);
  const gates = texts.map((text, index) => [
    wrapAnsi(`${results[index].method}\n${describeJudged(results[index])}`, 20, { hard: true }),
    ...gateCells(textStanding(results[index]).marks, text.reasons),
  ]);
  const cells = texts.map((text) => new Map(textCells(text).filter(([, cell]) => cell)));
  const figures = unique(cells.flatMap((own) => [...own.keys()])).map((name) => [
    name,
    ...cells.map((own) => cellText(own.get(name))),
  ]);
  const [{ base }] = texts;
  return [
    `${results[0].task}: what the model writes, on ${base.answers.length} questions (beyond the paper)`,
    table(["Method", ...GATES.map((gate) => `Text ${GATE_NAMES[gate]}`)], gates, { rules: true }),
    table(["", ...results.map(({ method }) => method)], figures),
    ...unique(results.flatMap(textNotes)).flatMap((note) => hanging("! ", note)),
  ].join("\n");
}
