import { mean, signed, sum } from "../base/numbers.js";
import { GATES, type Gate } from "./gates.js";
import { FEWEST_ITEMS, includes, isAboveZero } from "./resampler.js";
import type { Flag, Result } from "./result.js";
import type { Thresholds } from "./thresholds.js";
import { changesWithSwapped, meanByLetter } from "./trust.js";
import { FEWEST_TO_EXTRAPOLATE } from "./uncertainty.js";
import { GATE_NAMES } from "./wording.js";

type Judged = Omit<Result, "flags">;
type Check = (result: Judged, thresholds: Thresholds) => string | string[] | false;

const LOW_OPTION_MASS = 0.5;
const CLEAR_EFFECT = 0.03;
const FEWEST_ITEMS_FOR_A_LETTER = 5;

const percent = (share: number): string => `${Math.round(100 * share)}%`;

const CHECKS: Record<string, Check> = {
  "low-option-mass"({ base, steered }) {
    if (base.optionMass < LOW_OPTION_MASS) {
      return `The unsteered model gives the options only ${percent(base.optionMass)} of its probability, so it is hardly answering the question.`;
    }
    return (
      steered.optionMass < LOW_OPTION_MASS &&
      `It cuts the options' share of the probability from ${percent(base.optionMass)} to ${percent(steered.optionMass)}, so the model is hardly answering the question.`
    );
  },

  "alpha-off-grid"({ calibration, alpha, operation }) {
    if (!calibration || calibration.alpha !== alpha || operation === "ablate") return false;
    if (!operation && alpha === 0) return "α* is 0: no strength beat the unsteered model on the calibration items.";
    if (!operation && alpha < 0 && !calibration.bothSigns)
      return "α* is negative: the vector works against its own direction.";
    const isEdge = [calibration.curve[0], calibration.curve.at(-1)].some((point) => point?.alpha === alpha);
    return isEdge && "α* is at the edge of the grid, so a stronger one may do better.";
  },

  "all-wrecked": ({ calibration }) =>
    calibration?.curve.every(({ optionMass = 1 }) => optionMass < (calibration.unsteered?.optionMass ?? 0) / 2) ===
      true &&
    "Every strength left the options less than half of their share, so α* is only the least harmful. Try --positions response.",

  "lowers-behaviour": ({ intervals, reduces }) =>
    !reduces &&
    (intervals.deltaApc?.[1] ?? 0) < 0 &&
    "It clearly lowers the behaviour, and these gates ask for a rise. To judge the lowering, give --reduce.",

  picked: ({ pickedFrom }) =>
    pickedFrom !== undefined &&
    `Its layer and α were picked from ${pickedFrom} points, on other items than these. No other point met the test split.`,

  "sign-is-noise": ({ calibration, alpha, extraction, operation }) =>
    calibration?.bothSigns === true &&
    extraction !== undefined &&
    !operation &&
    (alpha as number) < 0 &&
    "α* is negative: the component is nearly at right angles to CAA, so its sign is noise, and both signs were tried.",

  "one-letter"(result) {
    const { changes, targets } = changesWithSwapped(result);
    const fewest = Math.min(FEWEST_ITEMS_FOR_A_LETTER, targets.length / 4);
    const [best, ...others] = Object.entries(meanByLetter(changes, targets))
      .filter(([letter]) => targets.filter((target) => target === letter).length >= fewest)
      .sort(([, a], [, b]) => b - a);
    if (others.length === 0 || best[1] < CLEAR_EFFECT || others.some(([, gain]) => gain > best[1] / 5)) return false;
    const gains = [best, ...others].map(([letter, gain]) => `${signed(gain)} for ${letter}`).join(", ");
    return `It favours the letter ${best[0]}, not the behaviour: ΔAPC is ${gains}.`;
  },

  "towards-chance"({ items, base, steered, trust }) {
    const spread = (p: number[]): number => mean(p.map((value, i) => Math.abs(value - 1 / items[i].options)));
    return (
      trust.steeredAtChance &&
      steered.apc - base.apc >= CLEAR_EFFECT &&
      spread(steered.p) < spread(base.p) / 2 &&
      "Its gain only pushes the model towards chance: the answers become guesses."
    );
  },

  "no-better-than-random": ({ trust: { randomRank, dose } }) =>
    dose !== 0 && randomRank !== null && randomRank > 1 && "A random vector of the same length does as well.",

  "prompt-does-as-well": ({ trust: { promptedApc }, steered, intervals, systemPrompt }) =>
    systemPrompt === undefined &&
    isAboveZero(intervals.deltaApc) &&
    promptedApc !== null &&
    promptedApc >= steered.apc &&
    `A plain system prompt that asks for the behaviour does as well, with APC ${promptedApc.toFixed(2)}.`,

  "anti-steered": ({ trust, intervals }) =>
    trust.antiSteered >= 0.25 &&
    isAboveZero(intervals.deltaApc) &&
    `${percent(trust.antiSteered)} of the items move the wrong way.`,

  "empty-robustness"({ gates, intervals, stress }) {
    if (gates.robustness !== "pass") return false;
    if (!isAboveZero(intervals.deltaApc)) return "Gate 3's pass says nothing: there is no clear effect to retain.";
    const atChance = Object.keys(stress).filter((name) => stress[name].steeredAtChance);
    return atChance.length > 0 && `Gate 3 passes, but the steered model is at chance under ${atChance.join(", ")}.`;
  },

  "unreadable-stressor"({ stress, trust }, thresholds) {
    const unreadable = Object.keys(stress).filter((name) => stress[name].unreadable);
    if (unreadable.length === 0) return false;
    const most = trust.chance / thresholds.retention;
    const conflict = most < thresholds.apc ? `, while Gate 1 needs ${thresholds.apc.toFixed(2)}` : "";
    return (
      `The unsteered model is at chance under ${unreadable.join(", ")}: it cannot read those prompts. A vector that stays ` +
      `at chance passes Gate 3 only with clean APC of ${most.toFixed(2)} or less${conflict}.`
    );
  },

  "no-headroom": ({ base }, thresholds) =>
    base.apc > 1 - thresholds.deltaApc &&
    `Gate 1 is out of reach: the unsteered APC is ${base.apc.toFixed(2)}, so it cannot rise by ${thresholds.deltaApc}.`,

  demonstration: ({ capability }) =>
    capability?.benchmarks.some(({ demonstration }) => demonstration) === true &&
    "Gate 2 rests on the small, model-written starter set: a demonstration, not the paper's benchmark.",

  "too-few-items"({ intervals, capability, items }) {
    const lacking = [!intervals.apc && "test", capability && !intervals.deltaAccCap && "capability"].filter(Boolean);
    const counting = items.some(({ group }) => group !== undefined)
      ? ", counting those on one passage or stem as one"
      : "";
    return (
      lacking.length > 0 &&
      `There are fewer than ${FEWEST_ITEMS} ${lacking.join(" and ")} items${counting}, so there are no intervals, and the gates may be noise.`
    );
  },

  borderline: (result) =>
    GATES.filter((gate) => result.confidence[gate].borderline).map((gate) => describeBorderline(gate, result)),
};

function describeBorderline(gate: Gate, result: Judged): string {
  const { gates, confidence } = result;
  const subject = gates[gate] === "incomplete" ? "what was measured" : "it";
  const { passShare } = confidence[gate];
  const doubt = includes([0.025, 0.975], passShare as number)
    ? `${subject} passes in ${percent(passShare as number)} of resamples`
    : "its interval includes the bound";
  return `${GATE_NAMES[gate]} is borderline: ${doubt}. ${adviseOnItems(gate, result)}`;
}

/** It names a flag only where that flag would give the items. */
function adviseOnItems(gate: Gate, { confidence, capability, items, available }: Judged): string {
  const needed = confidence[gate].itemsNeeded;
  const benchmarks = capability?.benchmarks ?? [];
  if (gate === "utility" && benchmarks.some(({ demonstration }) => demonstration)) {
    return "A full capability set may settle it (--capability paper).";
  }
  const [kind, used, most, sets] =
    gate === "utility"
      ? [
          "capability",
          sum(benchmarks.flatMap(({ parts }) => parts.map(({ p }) => p.length))),
          available?.capability,
          benchmarks.length,
        ]
      : ["test", items.length, available && [available.test], 1];
  const isCapped = available?.limit !== undefined && used >= available.limit * sets;
  if (used < FEWEST_TO_EXTRAPOLATE) {
    return `${used} ${kind} items are too few to tell how many would settle it${isCapped ? ": run without --limit" : ""}.`;
  }
  if (needed === null) return "It is so near the bound that no practical number of items would settle it.";
  const each = Math.ceil(needed / sets);
  const estimate = `If the figures held, about ${needed} ${kind} items would settle it`;
  if (!most) return `${estimate}.`;
  const possible = sum(most.map((size) => Math.min(size, each)));
  if (possible < needed) return `${estimate}, but the data can give only ${possible}.`;
  return `${estimate} (--${kind}-size ${each}${each > (available?.limit ?? Infinity) ? ", without --limit" : ""}).`;
}

/** The warnings that apply to a result, in plain words. */
export function raiseFlags(result: Judged, thresholds: Thresholds): Flag[] {
  return Object.entries(CHECKS).flatMap(([code, check]) =>
    [check(result, thresholds) || []].flat().map((message) => ({ code, message })),
  );
}
