import { addScaled, concatenated, difference, meanVector, splitRows } from "../../base/algebra.js";

/** An answer was written under the instruction, under its opposite, or for a plain task with no instruction. */
export type AnswerKind = "wanted" | "opposite" | "task";

/**
 * The residuals that an edit should give, from those that each answer has under the instruction. A model keeps to the
 * manner in which it began, whatever it was told, so an edit that only copied the instruction would leave a plain
 * answer plain. The opposite answers' goals are therefore moved, all by one shift, onto the mean of the wanted ones.
 */
export function distilGoals(residuals: Float32Array[], kinds: AnswerKind[], width: number): Float32Array {
  const goals = residuals.map((answer) => answer.slice());
  const tokensOf = (kind: AnswerKind): Float32Array[] =>
    goals.flatMap((answer, index) => (kinds[index] === kind ? splitRows(answer, width) : []));
  const opposite = tokensOf("opposite");
  if (opposite.length > 0) {
    const shift = difference(meanVector(tokensOf("wanted")), meanVector(opposite));
    for (const token of opposite) addScaled(token, 1, shift);
  }
  return concatenated(goals);
}
