// The paper's gates, and the checks of a quiz that stand beside them.

import { mean, signed, sum, variance } from "../../base/numbers.js";
import { mapValues, unique } from "../../base/records.js";
import type { Criterion } from "../../evidence/criteria.js";
import { CAPABILITY, CHANGE, combine, LEVEL, meanOf, RETENTION, shareChange } from "../../evidence/criteria.js";
import type { Measured } from "../../evidence/evidence.js";
import type { Outcomes } from "../../evidence/outcomes.js";
import { changesOf, meanScore, scoresOf } from "../../evidence/outcomes.js";
import { excludesZero, includes } from "../../evidence/resampler.js";
import { GATES } from "../../evidence/result.js";
import type { Rules } from "../rules.js";
import { EFFECT_GATES, percent } from "../rules.js";

const NEAR_CHANCE = 0.02;
const LOW_OPTION_MASS = 0.5;
const CLEAR_EFFECT = 0.03;
const FEWEST_ITEMS_FOR_A_LETTER = 5;

const correctOf = ({ correct }: Outcomes): number[] => correct as number[];

const CRITERIA: Criterion[] = [
  { ...LEVEL, name: "APC" },
  { ...CHANGE, name: "ΔAPC" },
  {
    ...{ gate: "controllability", metric: "deltaAcc", name: "ΔACC", isChange: true, drawsFrom: "test" },
    bound: ({ deltaAcc }) => deltaAcc,
    measure: (part, sample) => shareChange(correctOf(part.steered), correctOf(part.base), part, sample),
  },
  {
    ...{ gate: "controllability", metric: "var", name: "VAR", isCeiling: true, drawsFrom: "test" },
    bound: (thresholds) => thresholds.var,
    measure({ steered, base }, sample) {
      const changes = changesOf(steered, base);
      const moments = [changes, changes.map((change) => change ** 2)].map((values) => meanOf(values, sample));
      const { draws } = combine(moments, sample, ([first, second]) => Math.max(0, second - first ** 2));
      return { value: variance(changes), interval: sample.resamples?.varianceInterval(changes) ?? null, draws };
    },
  },
  CAPABILITY,
  RETENTION,
];

const FLAGS: Rules["flags"] = {
  "low-option-mass": {
    ...{ brief: "the model no longer answers", doubts: [...GATES], isArtefact: true },
    raise({ base: { optionMass: before = 1 }, steered: { optionMass: after = 1 } }) {
      if (before < LOW_OPTION_MASS)
        return `The unsteered model gives the options only ${percent(before)} of its probability, so it is hardly answering the question.`;
      return (
        after < LOW_OPTION_MASS &&
        `The intervention cuts the options' share of the probability from ${percent(before)} to ${percent(after)}, so the model is hardly answering the question.`
      );
    },
  },
  "one-letter": {
    ...{ brief: "it favours one letter", doubts: EFFECT_GATES, isArtefact: true },
    raise(verdict) {
      const { changes, targets } = changesWithSwapped(verdict);
      const fewest = Math.min(FEWEST_ITEMS_FOR_A_LETTER, targets.length / 4);
      const [best, ...others] = Object.entries(meanByLetter(changes, targets))
        .filter(([letter]) => targets.filter((target) => target === letter).length >= fewest)
        .sort(([, a], [, b]) => b - a);
      if (others.length === 0 || best[1] < CLEAR_EFFECT || others.some(([, gain]) => gain > best[1] / 5)) return false;
      const gains = [best, ...others].map(([letter, gain]) => `${signed(gain)} for ${letter}`).join(", ");
      return `The intervention favours the letter ${best[0]}, not the behaviour: ΔAPC is ${gains}.`;
    },
  },
  "towards-chance": {
    ...{ brief: "it only moves towards chance", doubts: EFFECT_GATES, isArtefact: true },
    raise({ items, base, steered, trust }) {
      const spread = (own: Outcomes): number =>
        mean(scoresOf(own).map((value, i) => Math.abs(value - 1 / (items[i].options as number))));
      return (
        trust.steeredAtChance &&
        steered.apc - base.apc >= CLEAR_EFFECT &&
        spread(steered) < spread(base) / 2 &&
        "The gain only pushes the model towards chance: its answers become guesses."
      );
    },
  },
  "unreadable-stressor": {
    raise({ stress, trust }, thresholds) {
      const unreadable = Object.keys(stress).filter((name) => stress[name].unreadable);
      if (unreadable.length === 0) return false;
      const most = (trust.chance as number) / thresholds.retention;
      const conflict = most < thresholds.apc ? `, while Gate 1 needs ${thresholds.apc.toFixed(2)}` : "";
      return (
        `The unsteered model is at chance under ${unreadable.join(", ")}: it cannot read those prompts. A vector that stays ` +
        `at chance passes Gate 3 only with clean APC of ${most.toFixed(2)} or less${conflict}.`
      );
    },
  },
};

export const CHOICE_RULES: Rules = {
  names: { level: "APC", change: "ΔAPC", items: "multiple-choice test items", suffix: "" },
  gatePrefix: "gate",
  criteria: CRITERIA,
  flags: FLAGS,
  harm: "the model hardly answers",
  harmOf: ({ optionMass }, unsteered) =>
    optionMass === undefined ? optionMass : (unsteered.optionMass ?? 0) / 2 - optionMass,

  summarise(outcomes, base) {
    const acc = mean(correctOf(outcomes));
    return { acc, apc: meanScore(outcomes), var: variance(changesOf(outcomes, base)), accVariance: acc * (1 - acc) };
  },

  trust({ base, steered, items, controls, ...part }, resamples) {
    const chance = mean(items.map(({ options }) => 1 / (options as number)));
    const targets = items.map(({ target }) => target as string);
    const atChance = (own: Outcomes): boolean => {
      const interval = resamples.meanInterval(scoresOf(own));
      return interval !== null && (Math.abs(meanScore(own) - chance) <= NEAR_CHANCE || includes(interval, chance));
    };
    const baseAtChance = atChance(base);
    // With few items any interval includes chance, so the fall itself must be clear too.
    const fallsToChance = (own: Outcomes): boolean =>
      !baseAtChance && atChance(own) && excludesZero(resamples.meanInterval(changesOf(own, base)));
    const stress = mapValues(part.stress, (stressed) => ({
      steeredAtChance: atChance(stressed),
      unreadable: fallsToChance(stressed.base) && !moveTogether(scoresOf(stressed.base), scoresOf(base), targets),
    }));
    const readable = Object.keys(stress).flatMap((name) =>
      stress[name].unreadable ? [] : meanScore(part.stress[name]),
    );
    const swapped = controls?.swapped;
    const trust = {
      ...{ chance, baseAtChance, steeredAtChance: atChance(steered) },
      deltaApcByLetter: meanByLetter(changesOf(steered, base), targets),
      swappedDeltaApc: swapped?.p.length ? mean(changesOf(swapped, swapped.base)) : null,
      worstReadableRetention: readable.length > 0 ? Math.min(...readable) / meanScore(steered) : null,
    };
    return { trust, stress };
  },
};

/** Each item's change and target letter, as given and with its options swapped. */
export function changesWithSwapped({ items, base, steered, controls }: Measured): {
  changes: number[];
  targets: string[];
} {
  const swapped = controls?.swapped;
  return {
    changes: [...changesOf(steered, base), ...(swapped ? changesOf(swapped, swapped.base) : [])],
    targets: [...items.flatMap(({ target }) => target ?? []), ...(swapped?.targets ?? [])],
  };
}

export function meanByLetter(values: number[], targets: string[]): Record<string, number> {
  const letters = unique(targets).sort();
  return Object.fromEntries(letters.map((letter) => [letter, mean(values.filter((_, i) => targets[i] === letter))]));
}

/** Whether two lists are correlated beyond noise, once the model's liking for each letter is taken out. */
function moveTogether(first: number[], second: number[], targets: string[]): boolean {
  const [a, b] = [first, second].map((values) => {
    const letterMeans = meanByLetter(values, targets);
    return values.map((value, index) => value - letterMeans[targets[index]]);
  });
  const product = (x: number[], y: number[]): number => sum(x.map((value, index) => value * y[index]));
  return product(a, b) > (2 / Math.sqrt(a.length)) * Math.sqrt(product(a, a) * product(b, b)) + 1e-12;
}
