import { range } from "../../base/numbers.js";
import type { Result } from "../../verdict/result.js";
import type { TextVerdict } from "../../verdict/text-verdict.js";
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

/** The first answers, never chosen ones, beside the unsteered model's. */
export function describeSamples({ method, text }: Result, room: number): string[] {
  const { base, steered } = text as TextVerdict;
  const linesOf = ([count, height]: number[]): string[] => {
    const rows = steered.answers.slice(0, count).flatMap((answer, index) => {
      const answers = [base.answers[index], answer].map(({ text, fault }) => (fault ? `[${fault}] ${text}` : text));
      const cells = [answer.question, ...answers].map((cell, column) => opening(cell, WIDTHS[column] - 2, height));
      return range(Math.max(...cells.map(({ length }) => length))).map((line) =>
        cells.map((cell, column) => `${column > 0 ? "│" : line === 0 ? ">" : " "} ${cell[line] ?? ""}`),
      );
    });
    return aligned([["  Question", "│ Unsteered", `│ ${shorten(method, WIDTHS[2] - 2)}`], ...rows], WIDTHS);
  };
  const shapes = SHAPES.map(linesOf);
  return shapes.find(({ length }) => length <= room) ?? shapes[shapes.length - 1];
}
