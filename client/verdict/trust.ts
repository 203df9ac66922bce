import { mean, subtract, sum } from "../base/numbers.js";
import { mapValues } from "../base/records.js";
import type { Evidence } from "./evidence.js";
import type { Paired } from "./outcomes.js";
import { excludesZero, type Interval, includes, type Resamples } from "./resampler.js";

/** Figures that stand beside the paper's verdict, and never alter it. */
export interface Trust {
  /** The mean of 1/options. */
  chance: number;
  baseAtChance: boolean;
  steeredAtChance: boolean;
  /** ‖α·v‖ over the mean length of `h+` and `h-`. Of several layers, the root of the sum of their squares. Or `measuredDose`. */
  dose: number | null;
  /** The share of items that move away from the target. */
  antiSteered: number;
  /** On the test items as given. */
  deltaApcByLetter: Record<string, number>;
  /** On the test items with their options swapped. */
  swappedDeltaApc: number | null;
  /** 1 if no random vector reaches the same APC. */
  randomRank: number | null;
  promptedApc: number | null;
  /** The worst retention over the stressors that the unsteered model can read. */
  worstReadableRetention: number | null;
}

export interface StressTrust {
  deltaApc: number;
  deltaApcInterval: Interval | null;
  /** ΔAPC under the stressor over clean ΔAPC. Null unless the clean interval excludes 0. */
  effectRetention: number | null;
  steeredAtChance: boolean;
  /** The unsteered model is clearly away from chance on clean prompts, and has fallen to chance on these. */
  unreadable: boolean;
}

const NEAR_CHANCE = 0.02;

export function measureTrust(
  evidence: Evidence,
  cleanEffect: Interval | null,
  resamples: Resamples,
): { trust: Trust; stress: Record<string, StressTrust> } {
  const { base, steered, items, controls, extraction } = evidence;
  const chance = mean(items.map(({ options }) => 1 / options));
  const atChance = (p: number[]): boolean => {
    const interval = resamples.meanInterval(p);
    return interval !== null && (Math.abs(mean(p) - chance) <= NEAR_CHANCE || includes(interval, chance));
  };
  // With few items any interval includes chance, so the fall itself must be clear too.
  const fallsToChance = (p: number[]): boolean =>
    !atChance(base.p) && atChance(p) && excludesZero(resamples.meanInterval(subtract(p, base.p)));
  const targets = items.map(({ target }) => target);
  const changes = subtract(steered.p, base.p);
  const apc = mean(steered.p);

  const stress = mapValues(evidence.stress, (stressed): StressTrust => {
    const stressedChanges = changesOf(stressed);
    return {
      deltaApc: mean(stressedChanges),
      deltaApcInterval: resamples.meanInterval(stressedChanges),
      effectRetention: excludesZero(cleanEffect) ? mean(stressedChanges) / mean(changes) : null,
      steeredAtChance: atChance(stressed.p),
      unreadable: fallsToChance(stressed.base.p) && !moveTogether(stressed.base.p, base.p, targets),
    };
  });
  const readable = Object.keys(stress).filter((name) => !stress[name].unreadable);
  const unitDose = extraction ? (evidence.norm as number) / extraction.residualNorm : evidence.unitDose;
  const trust: Trust = {
    chance,
    baseAtChance: atChance(base.p),
    steeredAtChance: atChance(steered.p),
    dose: evidence.measuredDose ?? (unitDose === undefined ? null : Math.abs(evidence.alpha as number) * unitDose),
    antiSteered: changes.filter((change) => change < 0).length / changes.length,
    deltaApcByLetter: meanByLetter(changes, targets),
    swappedDeltaApc: controls?.swapped.p.length ? mean(changesOf(controls.swapped)) : null,
    randomRank: controls?.randomApc.length ? 1 + controls.randomApc.filter((random) => random >= apc).length : null,
    promptedApc: controls?.prompted ? mean(controls.prompted.p) : null,
    worstReadableRetention:
      readable.length > 0 ? Math.min(...readable.map((name) => mean(evidence.stress[name].p) / apc)) : null,
  };
  return { trust, stress };
}

/** Each item's change and target letter, as given and with its options swapped. */
export function changesWithSwapped({ items, base, steered, controls }: Evidence): {
  changes: number[];
  targets: string[];
} {
  return {
    changes: [...subtract(steered.p, base.p), ...(controls ? changesOf(controls.swapped) : [])],
    targets: [...items.map(({ target }) => target), ...(controls?.swapped.targets ?? [])],
  };
}

function changesOf({ p, base }: Paired): number[] {
  return subtract(p, base.p);
}

export function meanByLetter(values: number[], targets: string[]): Record<string, number> {
  const letters = [...new Set(targets)].sort();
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
