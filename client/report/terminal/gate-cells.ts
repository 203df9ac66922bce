import wrapAnsi from "wrap-ansi";
import { GATES } from "../../verdict/gates.js";
import type { Result } from "../../verdict/result.js";
import { GATE_LABELS } from "../../verdict/wording.js";
import { type Standing, signOf } from "./standing.js";

const GATE_WIDTH = 22;

/** For a table: each gate's outcome in the paper's words, with all its reasons. */
export function gateCells(marks: Standing["marks"], reasons: Result["reasons"]): string[] {
  return GATES.map((gate) => {
    const { outcome, doubt } = marks[gate];
    const lines = [
      `${signOf(marks[gate])} ${GATE_LABELS[gate][outcome]}`,
      ...reasons[gate],
      ...(doubt ? [`(${doubt})`] : []),
    ];
    return wrapAnsi(lines.join("\n"), GATE_WIDTH);
  });
}
