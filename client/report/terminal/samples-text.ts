import { range } from "../../base/numbers.js";
import type { TextAnswer } from "../../evidence/outcomes.js";
import type { Verdict } from "../../evidence/result.js";
import type { Preview } from "../../protocol/preview.js";
import { aligned, opening, shorten } from "./layout.js";

const WIDTHS = [20, 38, 38];
/** Questions, and lines for each: the most that fits is shown, and the last whether it fits or not. */
const SHAPES = [
  [3, 4],
  [3, 3],
  [3, 2],
  [2, 2],
  [2, 1],
];

/** The first answers, never chosen ones, beside the unsteered model's: a verdict's, or else the preview's. */
export function describeSamples(preview: Preview | undefined, verdicts: Verdict[], room: number): string[] {
  const written = verdicts.find(({ steered }) => steered.answers);
  const [base, steered]: (Preview["base"][number] & Pick<TextAnswer, "fault">)[][] = written
    ? [written.base.answers ?? [], written.steered.answers ?? []]
    : [preview?.base ?? [], preview?.steered ?? []];
  if (steered.length === 0) return [];
  const method = written?.method ?? "Steered";
  const heading = written ? [] : ["", `A preview, not a verdict: what a vector for “${preview?.task}” does to text.`];
  const linesOf = ([count, height]: number[]): string[] => {
    const rows = steered.slice(0, count).flatMap((answer, index) => {
      const answers = [base[index], answer].map(({ text, fault }) => (fault ? `[${fault}] ${text}` : text));
      const cells = [answer.question, ...answers].map((cell, column) => opening(cell, WIDTHS[column] - 2, height));
      return range(Math.max(...cells.map(({ length }) => length))).map((line) =>
        cells.map((cell, column) => `${column > 0 ? "│" : line === 0 ? ">" : " "} ${cell[line] ?? ""}`),
      );
    });
    return [
      ...heading,
      ...aligned([["  Question", "│ Unsteered", `│ ${shorten(method, WIDTHS[2] - 2)}`], ...rows], WIDTHS),
    ];
  };
  const shapes = SHAPES.map(linesOf);
  return shapes.find(({ length }) => length <= room) ?? shapes[shapes.length - 1];
}
