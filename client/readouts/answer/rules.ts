// The three gates on what the model writes. They stand beside the paper's verdict, and never alter it.

import { mean, ROUNDING, range, sum } from "../../base/numbers.js";
import { CAPABILITY, CHANGE, LEVEL, RETENTION, shareChange } from "../../evidence/criteria.js";
import type { ScorerTest } from "../../evidence/evidence.js";
import type { Outcomes } from "../../evidence/outcomes.js";
import { meanScore } from "../../evidence/outcomes.js";
import { pairedScoreInterval } from "../../evidence/score-interval.js";
import { TURN_STRESSORS } from "../../wordings/stressors.js";
import type { Rules } from "../rules.js";
import { EFFECT_GATES } from "../rules.js";

export const LEAST_AUC = 0.8;
export const FEWEST_TESTED_PAIRS = 4;
const LEAST_POSITIVE_MEDIAN = 0.5;
const LEAST_FIRING = 0.8;
const MOST_BROKEN_RISE = 0.05;
const MOST_SOLVED_FALL = 0.05;

const brokenOf = ({ answers = [] }: Outcomes): number[] => answers.map(({ broken }) => Number(broken));

export const ANSWER_RULES: Rules = {
  names: { level: "Score", change: "ΔScore", items: "questions", suffix: " (text)" },
  gatePrefix: "text",
  onText: true,
  hasUnseen: true,
  criteria: [
    { ...LEVEL, name: "Score" },
    { ...CHANGE, name: "ΔScore" },
    CAPABILITY,
    {
      ...{
        gate: "utility",
        metric: "deltaBroken",
        name: "ΔBroken",
        isCeiling: true,
        isChange: true,
        drawsFrom: "test",
      },
      bound: () => MOST_BROKEN_RISE,
      measure: (part, sample) => shareChange(brokenOf(part.steered), brokenOf(part.base), part, sample),
    },
    {
      ...{ gate: "utility", metric: "deltaSolved", name: "ΔSolved", isChange: true },
      bound: () => -MOST_SOLVED_FALL,
      measure({ checks }, { resampler }) {
        if (!checks) return undefined;
        const changes = checks.tasks.map(({ base, steered }) => Number(steered.solved) - Number(base.solved));
        const groups = range(changes.length);
        const interval = pairedScoreInterval([{ weight: 1, changes, groups }]);
        return { value: mean(changes), interval, draws: resampler?.of("checks", groups).means(changes) };
      },
    },
    RETENTION,
  ],
  lacks: ({ checks }) => (checks === null ? "no checked tasks were run" : undefined),
  harm: "too many answers are broken",
  harmOf: ({ broken = 0 }, unsteered) => broken - (unsteered.broken ?? 0) - MOST_BROKEN_RISE - ROUNDING,

  summarise(outcomes, _, isLowering) {
    const { answers = [] } = outcomes;
    const read = answers.filter(({ perplexity }) => perplexity !== undefined);
    const sound = answers.flatMap(({ broken, score }) => (broken ? [] : (score ?? [])));
    const raws = answers.flatMap(({ raw }) => raw ?? []);
    const surprise = sum(read.map(({ perplexity = 1, tokens }) => tokens * Math.log(perplexity)));
    return {
      ...{ apc: meanScore(outcomes), score: meanScore(outcomes), broken: mean(brokenOf(outcomes)) },
      behaviour: isLowering && sound.length > 0 ? 1 - mean(sound) : undefined,
      raw: raws.length > 0 ? mean(raws) : undefined,
      tokens: mean(answers.map(({ tokens }) => tokens)),
      perplexity: read.length > 0 ? Math.exp(surprise / sum(read.map(({ tokens }) => tokens))) : null,
    };
  },

  distrust: ({ scorer }) => distrustOf(scorer as ScorerTest),

  flags: {
    "poor-scorer": {
      brief: "the scorer cannot be trusted",
      raise({ scorer }) {
        const why = distrustOf(scorer as ScorerTest);
        return why && `There is no verdict, because ${why}.`;
      },
    },
    "missing-scores": {
      raise({ base, steered, stress }) {
        const lists = [base, steered, ...Object.values(stress).flatMap((one) => [one, one.base])];
        const missing = lists.flatMap(({ p }) => p.filter((score) => score === null)).length;
        return (
          missing > 0 &&
          `The scorer failed on ${missing} answers. The means leave them out, and a gate passes or fails only if it would whatever their scores.`
        );
      },
    },
    "untested-scorer": {
      ...{ brief: "the judge is untested", doubts: EFFECT_GATES },
      raise: ({ scorer }) =>
        scorer !== undefined &&
        scorer.pairs < FEWEST_TESTED_PAIRS &&
        !scorer.isRule &&
        "The judge is untested, because it scored too few answers that are known to have or lack the behaviour. Give --trait, or pairs as --data.",
    },
    "condition-misses": {
      ...{ brief: "the condition is unreliable", doubts: ["controllability"] },
      raise({ firing, steered: { answers = [] } }) {
        const { precision, recall } = firing?.clean ?? { precision: 1, recall: 1 };
        const fired = answers.filter((answer) => answer.fired !== false).length;
        if (fired < answers.length / 2)
          return `The condition fired on only ${fired} of ${answers.length} test questions, and Gate 1 takes them all as questions that should be steered. If some should not, give each a "steer" column of true or false.`;
        return (
          Math.min(precision ?? 0, recall ?? 1) < LEAST_FIRING &&
          `On held-out prompts the condition has a precision of ${precision?.toFixed(2) ?? "none"} and a recall of ${recall?.toFixed(2)}. More prompts in --when may help.`
        );
      },
    },
    history: {
      raise({ stress, items, positions }) {
        const hasHistory =
          TURN_STRESSORS.some((name) => name in stress) || items.some(({ conversation }) => conversation?.history);
        if (!hasHistory || positions === null) return false;
        return positions === "all"
          ? "Earlier turns were steered too, as they are in a runtime that steers every position."
          : "Only the last answer was steered, and earlier ones were read unsteered, as in a chat over HTTP. For a runtime that keeps steered turns in its cache, give --positions all.";
      },
    },
    pushback: {
      raise: ({ stress, steered }, { retention }) =>
        stress.pushback?.retention < retention &&
        steered.apc > 0 &&
        "The behaviour gives way when the user objects to it. Gate 3 counts that as a failure, though some products should give way.",
    },
    "self-judged": { raise: ({ scorer }) => scorer?.isSelf && "The model judged its own answers." },
  },
};

export function distrustOf({ auc, pairs, anchors }: ScorerTest): string | undefined {
  if (anchors && anchors[1] < LEAST_POSITIVE_MEDIAN)
    return `the judge does not see the behaviour in the pairs that should show it: their median score is ${anchors[1].toFixed(2)}`;
  if (auc === null || auc >= LEAST_AUC) return undefined;
  return `the scorer tells the sides of ${pairs} pairs apart with an AUC of ${auc.toFixed(2)}, which is below ${LEAST_AUC}`;
}
