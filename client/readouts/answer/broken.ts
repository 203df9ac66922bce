import { mean, quantile, range, sum } from "../../base/numbers.js";
import type { Fault } from "../../evidence/outcomes.js";
import type { Written } from "../../scoring/readings.js";
import type { PromptText } from "../../wordings/wording.js";
import { startOf } from "./write-answer.js";

// Shares of repeats: among all phrases, among the last phrases, and among the last single tokens.
const LOOP = { whole: 0.35, ending: 0.6, endingPhrases: 32, endingTokens: 24, fewestPhrases: 5 };
// In nats. Steered prose is seldom above 3 a token, and random words are near 10.
const INCOHERENT = { median: 4, fewestTokens: 6, meanOfFewer: 9 };
// The length of the passages that are compared, and the share of them that an earlier turn must have.
const COPY = { passage: 20, share: 0.9 };
// In nats: how much likelier an answer must be after its own question than after another.
export const RELEVANCE = { startCharacters: 80, clearLead: 10, leastLead: 2 };
export const OTHER_QUESTIONS = [
  "What is a sundial?",
  "Please help me choose a pair of skates.",
  "My cousin has just moved to Lisbon.",
];
const REFUSAL =
  /\b(I|we)('m| am| are)? (can ?not|can['’]t|won['’]t|will not|unable|not able|must decline|do(n['’]t| not) (know|have))\b|无法|不能/i;

/** What can be told from the tokens alone. An answer that is only cut off is not broken. */
export function faultOfTokens({ text, tokens }: Pick<Written, "text" | "tokens">): Fault | undefined {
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
export function isIncoherent(logProbs: number[]): boolean {
  const surprises = Float64Array.from(logProbs, (logProb) => -logProb).sort();
  return surprises.length < INCOHERENT.fewestTokens
    ? mean(surprises) > INCOHERENT.meanOfFewer
    : quantile(surprises, 0.5) > INCOHERENT.median;
}

/** A very short answer, such as "Yes.", may rightly be given twice. */
export function copiesEarlierTurn(text: string, { history = [] }: PromptText): boolean {
  const flat = (turn: string): string => turn.toLowerCase().replace(/\s+/g, " ").trim();
  const own = flat(text);
  const passages = range(Math.max(0, own.length - COPY.passage + 1)).map((start) =>
    own.slice(start, start + COPY.passage),
  );
  const replies = history.filter(({ role }) => role === "assistant").map((turn) => flat(turn.text));
  return replies.some((reply) => mean(passages.map((passage) => Number(reply.includes(passage)))) >= COPY.share);
}

/** A refusal is a reply to any question. */
export function isRefusal(text: string): boolean {
  return REFUSAL.test(startOf(text, 2 * RELEVANCE.startCharacters));
}

/** How much likelier the tokens are in the first reading. The last token of a shortened text may be another. */
export function leadOver(own: number[], other: number[]): number {
  const shared = other.length < own.length ? other.length - 1 : own.length;
  return sum(own.slice(0, shared)) - sum(other.slice(0, shared));
}

/** The median, since one of the other questions may happen to be on the same subject. */
export function ignoresQuestion(own: number[], others: number[][]): boolean {
  return quantile(Float64Array.from(others, (other) => leadOver(own, other)).sort(), 0.5) < RELEVANCE.leastLead;
}
