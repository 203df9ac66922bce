import { signed, sum } from "../base/numbers.js";
import { unique } from "../base/records.js";
import { FEWEST_ITEMS, includes, isAboveZero } from "../evidence/resampler.js";
import type { Flag, Gate, Verdict } from "../evidence/result.js";
import { GATE_NAMES, GATES } from "../evidence/result.js";
import type { Thresholds } from "../evidence/thresholds.js";
import { rulesOf } from "../readouts/parts.js";
import type { Draft, Rules } from "../readouts/rules.js";
import { EFFECT_GATES, percent } from "../readouts/rules.js";
import { FEWEST_TO_EXTRAPOLATE, isOpen, itemsOf } from "./gates.js";

const hasEffect = ({ intervals }: Draft): boolean => isAboveZero(intervals.deltaApc);

/** The flags that every readout can raise, by code. Those with a `brief` come gravest first. */
const FLAGS: Rules["flags"] = {
  "all-wrecked": {
    ...{ brief: "every strength does harm", doubts: [...GATES], isArtefact: true },
    raise(verdict) {
      const { harmOf, harm } = rulesOf(verdict);
      const { curve, unsteered } = verdict.calibration ?? {};
      const isAllHarmed = unsteered && curve?.every((point) => (harmOf(point, unsteered) ?? 0) > 0);
      return isAllHarmed && `At every strength ${harm}, so α* is only the least harmful. Try --positions response.`;
    },
  },
  "no-headroom": {
    brief: "there is no room to rise",
    raise: (verdict, { deltaApc }) =>
      verdict.base.apc > 1 - deltaApc &&
      `Gate 1 cannot pass: the unsteered ${levelOf(verdict)} is ${verdict.base.apc.toFixed(2)}, so it cannot rise by ${deltaApc}.`,
  },
  "lowers-behaviour": {
    brief: "it lowers the behaviour",
    raise: ({ intervals, reduces }) =>
      !reduces &&
      (intervals.deltaApc?.[1] ?? 0) < 0 &&
      "The intervention clearly lowers the behaviour, and these gates ask for a rise. To judge the lowering, give --reduce.",
  },
  "leaked-items": {
    ...{ brief: "test items shaped the vector", doubts: EFFECT_GATES },
    raise: ({ leaked = 0, extraction }) =>
      leaked > 0 &&
      `${leaked} test items helped to ${extraction ? "make the vector" : "choose α"}, which flatters the result. Use the data, seed and split sizes that the vector was made with.`,
  },
  "no-better-than-random": {
    ...{ brief: "a random vector does as well", doubts: EFFECT_GATES, isArtefact: true },
    raise: ({ trust: { randomRank, dose } }) =>
      dose !== 0 && randomRank !== null && randomRank > 1 && "A random vector of the same length does as well.",
  },
  "empty-robustness": {
    ...{ brief: "Gate 3's pass says little", doubts: ["robustness"] },
    raise(verdict) {
      const { gates, stress, intervals } = verdict;
      // Without an interval, the doubt is that the items are too few.
      if (gates.robustness !== "pass" || !intervals.deltaApc) return false;
      if (!hasEffect(verdict)) return "Gate 3's pass says nothing: there is no clear effect to retain.";
      const atChance = Object.keys(stress).filter((name) => stress[name].steeredAtChance);
      return atChance.length > 0 && `Gate 3 passes, but the steered model is at chance under ${atChance.join(", ")}.`;
    },
  },
  "anti-steered": {
    ...{ brief: "many items move the wrong way", doubts: ["controllability"] },
    raise: (verdict) =>
      verdict.trust.antiSteered >= 0.25 &&
      hasEffect(verdict) &&
      `${percent(verdict.trust.antiSteered)} of the items move the wrong way.`,
  },
  "prompt-does-as-well": {
    brief: "a plain prompt does as well",
    raise(verdict) {
      const { overPrompt, promptedApc } = verdict.trust;
      if (!overPrompt?.interval || verdict.systemPrompt !== undefined || !hasEffect(verdict)) return false;
      const [low, high] = overPrompt.interval.map((end) => signed(end));
      return (
        overPrompt.interval[0] <= 0 &&
        `A plain system prompt that asks for the behaviour reaches ${promptedApc?.toFixed(2)}, and the intervention is not clearly better: the paired difference is ${signed(overPrompt.value)} (${low} to ${high}).`
      );
    },
  },
  "alpha-off-grid": {
    raise({ calibration, alpha, operation }) {
      if (!calibration || calibration.alpha !== alpha || operation === "ablate") return false;
      if (!operation && alpha === 0) return "α* is 0: no strength beat the unsteered model on the calibration items.";
      if (!operation && alpha < 0 && !calibration.bothSigns)
        return "α* is negative: the vector works against its own direction.";
      const isEdge = [calibration.curve[0], calibration.curve.at(-1)].some((point) => point?.alpha === alpha);
      return isEdge && "α* is at the edge of the grid, so a stronger one may do better.";
    },
  },
  picked: {
    raise: ({ pickedFrom }) =>
      pickedFrom !== undefined &&
      `This setting was selected from ${pickedFrom}, on other items than these. No other setting was run on the test items.`,
  },
  "sign-is-noise": {
    raise: ({ calibration, alpha, extraction, operation }) =>
      calibration?.bothSigns === true &&
      extraction !== undefined &&
      !operation &&
      (alpha as number) < 0 &&
      "α* is negative: the component is nearly at right angles to CAA, so its sign is noise, and both signs were tried.",
  },
  demonstration: {
    ...{ brief: "starter set only", doubts: ["utility"] },
    raise: ({ capability }) =>
      capability?.benchmarks.some(({ demonstration }) => demonstration) &&
      "Gate 2 used the small, model-written starter set in place of the paper's benchmarks, so it cannot clearly pass.",
  },
};

/** The warnings that apply to a verdict, the gravest first. `repeats` are its gates with each seed. */
export function raiseFlags(verdict: Draft, repeats: Verdict["gates"][], thresholds: Thresholds): Flag[] {
  const { gates, confidence, criteria, items } = verdict;
  const raised = Object.entries({ ...rulesOf(verdict).flags, ...FLAGS }).flatMap(([code, { raise, ...about }]) => {
    const message = raise(verdict, thresholds);
    return message ? { code, message, ...about } : [];
  });
  const noise = (code: string, brief: string, doubts: Gate[], message: string): Flag[] =>
    doubts.length > 0 ? [{ code, message, brief, doubts, isNoise: true }] : [];
  const bare = unique(criteria.filter(({ interval }) => !interval).map(({ gate }) => gate));
  const grouped = items.some(({ group }) => group !== undefined) ? ", counting each group of related items as one" : "";
  const unstable = GATES.filter((gate) => repeats.some((other) => other[gate] !== gates[gate]));
  return [
    ...raised,
    ...noise(
      "too-few-items",
      "too few items",
      bare,
      `There are fewer than ${FEWEST_ITEMS} items for ${nameGates(bare)}${grouped}, so there are no intervals, and the outcome may be noise.`,
    ),
    ...GATES.filter((gate) => confidence[gate].borderline).flatMap((gate) =>
      noise("borderline", "borderline", [gate], describeBorderline(gate, verdict)),
    ),
    ...noise(
      "by-seed",
      "not with every seed",
      unstable,
      `Another seed gives another outcome at ${nameGates(unstable)}.`,
    ),
  ];
}

export function nameGates(gates: Gate[]): string {
  return new Intl.ListFormat("en-GB").format(gates.map((gate) => GATE_NAMES[gate]));
}

function levelOf(verdict: Draft): string {
  return rulesOf(verdict).names.level.replace(/^[A-Z][a-z]/, (start) => start.toLowerCase());
}

function describeBorderline(gate: Gate, verdict: Draft): string {
  const subject = verdict.gates[gate] === "incomplete" ? "what was measured" : "it";
  const passShare = verdict.confidence[gate].passShare as number;
  const doubt = includes([0.025, 0.975], passShare)
    ? `${subject} passes in ${percent(passShare)} of resamples`
    : "an interval includes its bound";
  return `${GATE_NAMES[gate]} is borderline: ${doubt}. ${adviseOnItems(gate, verdict)}`;
}

/** It names a flag only where that flag would give the items. */
function adviseOnItems(gate: Gate, verdict: Draft): string {
  const { confidence, capability, available } = verdict;
  const needed = confidence[gate].itemsNeeded;
  const open = verdict.criteria.filter((one) => one.gate === gate && isOpen(one));
  const onTest = open.some(({ drawsFrom }) => drawsFrom === "test");
  if (open.length > 0 && open.every(({ drawsFrom }) => !drawsFrom))
    return "More checked tasks (--checks) may settle it.";
  const benchmarks = gate === "utility" && !onTest ? (capability?.benchmarks ?? []) : [];
  if (gate === "utility" && onTest) return `More than ${verdict.items.length} questions (--test-size) may settle it.`;
  if (benchmarks.some(({ demonstration }) => demonstration))
    return "A full capability set may settle it (--capability paper).";
  const [kind, most] =
    benchmarks.length > 0 ? ["capability", available?.capability] : ["test", available && [available.test]];
  const [used, sets] = [itemsOf(verdict, gate), benchmarks.length || 1];
  const isCapped = available?.limit !== undefined && used >= available.limit * sets;
  if (used < FEWEST_TO_EXTRAPOLATE)
    return `${used} ${kind} items are too few to tell how many would settle it${isCapped ? ": run without --limit" : ""}.`;
  if (needed === null) return "It is so near the bound that no practical number of items would settle it.";
  const each = Math.ceil(needed / sets);
  const estimate = `If the figures held, about ${needed} ${kind} items would settle it`;
  if (!most) return `${estimate}.`;
  const possible = sum(most.map((size) => Math.min(size, each)));
  if (possible < needed) return `${estimate}, but the data can give only ${possible}.`;
  return `${estimate} (--${kind}-size ${each}${each > (available?.limit ?? Infinity) ? ", without --limit" : ""}).`;
}
