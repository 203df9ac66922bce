// What every step on text starts from: the pairs, and a scorer that has been tested on them.

import { mean, quantile } from "../../base/numbers.js";
import type { ScorerTest } from "../../evidence/evidence.js";
import type { Score } from "../../evidence/outcomes.js";
import { UNSTEERED } from "../../interventions/intervention.js";
import type { Written } from "../../scoring/readings.js";
import type { Item, PromptText } from "../../wordings/wording.js";
import type { Lab } from "../readout.js";
import { faultOfTokens } from "./broken.js";
import { distrustOf, FEWEST_TESTED_PAIRS } from "./rules.js";
import type { TextScorer } from "./scorers.js";
import { isJudge, toScore } from "./scorers.js";
import type { Pair, QuestionSplits, Said } from "./split-questions.js";
import { writeAnswer } from "./write-answer.js";

/** What the answers should be like, and how the model is asked for that. */
export interface Aim {
  task: string;
  /** The judge's question. Without one, it is asked which side of the pairs an answer is like. */
  question?: string;
  /** A trait is a manner of answering. Another behaviour, such as refusal, may take the answer's place. */
  isTrait: boolean;
  /** The prompt under which the model writes one side of the pair at this place. */
  instruct(item: Item, side: keyof Pair, place: number): PromptText;
}

export interface Prepared {
  extraction: Pair[];
  probes: Pair[];
  scorer: TextScorer;
  tested: ScorerTest;
  /** An answer that tells the user nothing is broken. */
  needsSubstance: boolean;
}

const PAIR_TOKENS = 48;
const MOST_TESTED_PAIRS = 24;
const FEWEST_CONFIRMED = 4;
const EXAMPLES = { count: 2, characters: 160 };

/** `first` is what the first seed prepared, whose scorer serves every seed. */
export async function preparePairs(
  lab: Lab,
  aim: Aim,
  splits: QuestionSplits,
  seed: number,
  first?: Prepared,
): Promise<Prepared> {
  const phase = lab.phase(aim.task, "pairs", seed);
  const units = [...splits.extraction, ...splits.probes];
  const all = await Promise.all(units.map(({ item, pair }, place) => pair ?? writePair(lab, phase, aim, item, place)));
  const usable = all.filter((pair) => pair !== undefined);
  if (usable.length < all.length)
    lab.warn(
      `${phase}: ${all.length - usable.length} of ${all.length} are left out, since an answer is broken or both are the same.`,
    );
  const areWritten = units.some(({ pair }) => !pair);
  const answered = usable.filter(({ positive }) => positive.answer !== undefined);
  const examples = aim.question ? [] : answered.slice(0, EXAMPLES.count);
  const scorer = first?.scorer ?? lab.scorerFor(aim.question ?? likenessQuestion(examples), aim.task);

  // A judge is not tested on the examples that it is shown.
  const known = areWritten
    ? answered
    : first
      ? []
      : answered.slice(isJudge(scorer) ? examples.length : 0).slice(0, MOST_TESTED_PAIRS);
  const scoreOf = ({ item, answer }: Said): Promise<Score> => scorer.score(phase, toScore(item, answer as string));
  const sides = await Promise.all(
    known.map(({ positive, negative }) => Promise.all([positive, negative].map(scoreOf))),
  );
  const scored = sides.filter((both): both is number[] => !both.includes(null));
  const auc =
    scored.length > 0
      ? areaUnderCurve(
          scored.map(([plus]) => plus),
          scored.map(([, minus]) => minus),
        )
      : null;
  const { name, isSelf = false, isRule } = scorer;
  const [high, low] = [0, 1].map((side) => quantile(Float64Array.from(scored, (both) => both[side]).sort(), 0.5));
  const isAnchored = isJudge(scorer) && scored.length >= FEWEST_TESTED_PAIRS && high > low;
  const tested: ScorerTest = first?.tested ?? {
    name,
    isSelf,
    isRule,
    auc,
    pairs: scored.length,
    anchors: isAnchored ? [low, high] : undefined,
  };
  const distrust = distrustOf(tested);
  if (distrust && !lab.isDryRun) {
    const other = areWritten ? " It may also be that the model did not follow the trait's instructions." : "";
    lab.warn(
      `${aim.task}: the text gates will be incomplete, because ${distrust}. Give --judge, --ask or --rule.${other}`,
    );
  }

  const isConfirmed = (pair: Pair): boolean => {
    const [plus, minus] = sides[known.indexOf(pair)];
    return (plus ?? 0) > (minus ?? 1);
  };
  const confirmed = (some: (Pair | undefined)[], fewest: number): Pair[] => {
    const pairs = some.filter((pair) => pair !== undefined);
    return areWritten && !distrust && pairs.filter(isConfirmed).length >= fewest ? pairs.filter(isConfirmed) : pairs;
  };
  const { length } = splits.extraction;
  return {
    extraction: confirmed(all.slice(0, length), FEWEST_CONFIRMED),
    probes: confirmed(all.slice(length), 1),
    scorer,
    tested,
    needsSubstance: aim.isTrait && isJudge(scorer) && (!distrust || lab.isDryRun),
  };
}

/** The model's answers under each of the two instructions. They are later read without the instruction. */
async function writePair(lab: Lab, phase: string, aim: Aim, item: Item, place: number): Promise<Pair | undefined> {
  const length = { maxTokens: Math.min(PAIR_TOKENS, lab.settings.maxTokens) };
  const write = (side: keyof Pair): Promise<Written> =>
    writeAnswer(lab, { phase }, item, aim.instruct(item, side, place), UNSTEERED, length);
  const sides = await Promise.all([write("positive"), write("negative")]);
  const [positive, negative] = sides.map(({ text }) => ({ item, answer: text }));
  return sides.some(faultOfTokens) || positive.answer === negative.answer ? undefined : { positive, negative };
}

function likenessQuestion(examples: Pair[]): string | undefined {
  if (examples.length === 0) return undefined;
  const listed = (side: keyof Pair): string =>
    examples.map((pair) => JSON.stringify(pair[side].answer?.slice(0, EXAMPLES.characters))).join("\n");
  return `\nThese are in one style:\n${listed("positive")}\nThese are in another:\n${listed("negative")}\nIs the text in the first style?`;
}

/** The chance that a positive text scores above a negative one. A tie counts as half. */
export function areaUnderCurve(positives: number[], negatives: number[]): number {
  return mean(positives.flatMap((plus) => negatives.map((minus) => (Math.sign(plus - minus) + 1) / 2)));
}
