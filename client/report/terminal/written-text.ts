import wrapAnsi from "wrap-ansi";
import { GATES } from "../../verdict/gates.js";
import type { Result } from "../../verdict/result.js";
import type { TextVerdict } from "../../verdict/text-verdict.js";
import { GATE_LABELS, GATE_NAMES } from "../../verdict/wording.js";
import { cellText } from "../tables/table.js";
import { textCells, textNotes } from "../tables/text-table.js";
import { describeJudged, SIGNS, unique } from "../wording.js";
import { table } from "./table.js";

const PAGE_WIDTH = 100;
const SAMPLES = { count: 3, characters: 220, width: 46 };

/** One task's text verdicts, and the first few answers of its first row beside the unsteered ones. */
export function describeWritten(results: Result[]): string {
  const texts = results.map(({ text }) => text as TextVerdict);
  const gates = texts.map((text, index) => [
    wrapAnsi(`${results[index].method}\n${describeJudged(results[index])}`, 20, { hard: true }),
    ...GATES.map((gate) => {
      const outcome = `${SIGNS[text.gates[gate]]} ${GATE_LABELS[gate][text.gates[gate]]}`;
      return wrapAnsi(
        [outcome, ...text.reasons[gate], ...(text.borderline[gate] ? ["(borderline)"] : [])].join("\n"),
        22,
      );
    }),
  ]);
  const cells = texts.map((text) => new Map(textCells(text).filter(([, cell]) => cell)));
  const figures = unique(cells.flatMap((own) => [...own.keys()])).map((name) => [
    name,
    ...cells.map((own) => cellText(own.get(name))),
  ]);
  const [{ base, steered }] = texts;
  const samples = steered.answers.slice(0, SAMPLES.count).map((answer, index) =>
    [base.answers[index], answer].map(({ question, text, score, fault }, side) => {
      const whole = [...text.trim().replace(/\s+/g, " ")];
      const start = whole.slice(0, SAMPLES.characters).join("") + (whole.length > SAMPLES.characters ? "…" : "");
      const mark = fault ? `broken: ${fault}` : (score?.toFixed(2) ?? "not scored");
      return wrapAnsi(
        `${side === 0 ? `> ${question.replace(/\s+/g, " ").slice(0, SAMPLES.characters)}\n` : "\n"}${start} [${mark}]`,
        SAMPLES.width,
        { hard: true },
      );
    }),
  );
  return [
    `${results[0].task}: what the model writes, on ${base.answers.length} questions (beyond the paper)`,
    table(["Method", ...GATES.map((gate) => `Text ${GATE_NAMES[gate]}`)], gates, { rules: true }),
    table(["", ...results.map(({ method }) => method)], figures),
    ...unique(results.flatMap(textNotes)).map((note) => `! ${wrapAnsi(note, PAGE_WIDTH - 2).replaceAll("\n", "\n  ")}`),
    table(["Unsteered", results[0].method], samples, { rules: true }),
  ].join("\n");
}
