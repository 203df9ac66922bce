import type { CpuMath } from "./cpu-math.js";
import { sampleToken } from "./sample-token.js";
import type { Read, Reading } from "./step.js";

/** Reduces one row of logits to what was asked of it: the whole row never leaves the engine. */
export function readLogits(logits: Float32Array, read: Read, math: CpuMath): Omit<Reading, "residuals"> {
  if (read.sampling) return { logProbs: [], token: sampleToken(logits, read.sampling) };
  const labelLogits = read.labelTokens.map((token) => logits[token]);
  const largest = Math.max(...labelLogits);
  const labelTotal = largest + Math.log(labelLogits.reduce((sum, logit) => sum + Math.exp(logit - largest), 0));
  const logProbs = labelLogits.map((logit) => logit - labelTotal);
  if (!read.optionMass) return { logProbs };
  const probabilities = math.softmax(logits);
  const mass = read.labelTokens.reduce((sum, token) => sum + probabilities[token], 0);
  return { logProbs, optionMass: Math.min(1, mass) };
}
