import { sampleToken } from "./sample-token.js";
import type { Read, Reading } from "./step.js";

// A quarter of a million terms this far below the largest add up to less than 1e-5 of it.
const NEGLIGIBLE_LOGIT_GAP = 24;

function logSumExp(values: ArrayLike<number>): number {
  let largest = -Infinity;
  for (let i = 0; i < values.length; i++) if (values[i] > largest) largest = values[i];
  const floor = largest - NEGLIGIBLE_LOGIT_GAP;
  let sum = 0;
  // Negated so that a NaN is summed, and shows.
  for (let i = 0; i < values.length; i++) if (!(values[i] < floor)) sum += Math.exp(values[i] - largest);
  return largest + Math.log(sum);
}

/** Reduces one row of logits to what was asked of it: the whole row never leaves the engine. */
export function readLogits(logits: Float32Array, read: Read): Omit<Reading, "residuals"> {
  if (read.sampling) return { logProbs: [], token: sampleToken(logits, read.sampling) };
  const labelLogits = read.labelTokens.map((token) => logits[token]);
  const labelTotal = logSumExp(labelLogits);
  return {
    logProbs: labelLogits.map((logit) => logit - labelTotal),
    optionMass: read.optionMass ? Math.min(1, Math.exp(labelTotal - logSumExp(logits))) : undefined,
  };
}
