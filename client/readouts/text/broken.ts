import { mean, quantile } from "../../base/numbers.js";
import type { Written } from "../../scoring/writer.js";

export type Fault = "empty" | "loop" | "salad" | "off the question";

// Shares of repeats: among all phrases, among the last phrases, and among the last single tokens.
const LOOP = { whole: 0.35, ending: 0.6, endingPhrases: 32, endingTokens: 24, fewestPhrases: 5 };
// In nats. Steered prose is seldom above 3 a token, and random words are near 10.
const SALAD = { median: 4, fewestTokens: 6, meanOfFewer: 9 };

/** What can be told from the tokens alone. An answer that is only cut off is not broken. */
export function faultOfTokens({ text, tokens }: Written): Fault | undefined {
  if (!/[\p{L}\p{N}]/u.test(text)) return "empty";
  // Where a character takes several tokens, as Chinese may, runs are that much longer.
  const perCharacter = tokens.length / [...text].length;
  const runsOf = (size: number): string[] =>
    tokens.slice(size - 1).map((_, start) => tokens.slice(start, start + size).join());
  const repeated = (runs: string[], fewest: number): number =>
    runs.length < fewest ? 0 : 1 - new Set(runs).size / runs.length;
  const [phrases, singles] = [Math.max(3, Math.ceil(4 * perCharacter)), Math.ceil(perCharacter)].map(runsOf);
  const ending = Math.max(
    repeated(phrases.slice(-LOOP.endingPhrases), LOOP.fewestPhrases),
    repeated(singles.slice(-LOOP.endingTokens), LOOP.endingTokens),
  );
  return repeated(phrases, LOOP.fewestPhrases) >= LOOP.whole || ending >= LOOP.ending ? "loop" : undefined;
}

/** From the unsteered model's log-probabilities. The median, since a trait's own few words are rightly surprising. */
export function isSalad(logProbs: number[]): boolean {
  const surprises = Float64Array.from(logProbs, (logProb) => -logProb).sort();
  return surprises.length < SALAD.fewestTokens
    ? mean(surprises) > SALAD.meanOfFewer
    : quantile(surprises, 0.5) > SALAD.median;
}
