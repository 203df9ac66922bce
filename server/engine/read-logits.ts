// Reduces a row of logits to what was asked of it.
import { bestToken, likeliest } from "./likeliest.js";
import { sampleToken } from "./sample-token.js";
import type { Read, Reading, TokenScore } from "./step.js";

export interface VocabularyRow {
  logits: Float32Array;
  /** Filled only for a read that `needsProbabilities`. */
  probabilities: Float32Array;
}

export function needsProbabilities({ optionMass, distribution, alternatives }: Read): boolean {
  return optionMass || Boolean(distribution) || alternatives !== undefined;
}

export function normaliseLabels(logits: number[]): number[] {
  const largest = Math.max(...logits);
  const total = largest + Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit - largest), 0));
  return logits.map((logit) => logit - total);
}

/** The parts of a reading that need the logits of the whole vocabulary. */
export function readVocabulary(row: VocabularyRow, read: Read): Omit<Reading, "logProbs" | "residuals"> {
  const { labelTokens, optionMass, sampling, alternatives, distribution } = read;
  const reading: ReturnType<typeof readVocabulary> = {};
  if (optionMass) {
    const mass = labelTokens.reduce((sum, token) => sum + row.probabilities[token], 0);
    reading.optionMass = Math.min(1, mass);
  }
  if (sampling) {
    reading.token = sampleToken(row.logits, sampling);
    if (alternatives !== undefined) reading.tokenScore = scoreToken(row, reading.token, alternatives);
  }
  if (distribution) {
    const total = logTotal(row);
    reading.distribution = row.logits.map((logit) => logit - total);
  }
  return reading;
}

export function scoreToken(row: VocabularyRow, token: number, alternatives: number): TokenScore {
  const total = logTotal(row);
  const score = (one: number): TokenScore => ({ token: one, logProb: row.logits[one] - total, alternatives: [] });
  return { ...score(token), alternatives: likeliest(row.logits, alternatives).map(score) };
}

/** The log of the softmax's denominator. It comes from the likeliest token, whose probability cannot underflow. */
function logTotal({ logits, probabilities }: VocabularyRow): number {
  const best = bestToken(logits);
  return logits[best] - Math.log(probabilities[best]);
}
