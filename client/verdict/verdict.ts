import { isDeepStrictEqual } from "node:util";
import { resolve } from "../base/check-input.js";
import { mapValues } from "../base/records.js";
import type { Outcomes } from "../readouts/choice.js";
import { FEW_SHOT, FEWEST_FEW_SHOT_PAIRS } from "../vectors/draws.js";
import { type Evidence, hasQuiz } from "./evidence.js";
import { raiseFlags } from "./flags.js";
import { accuracyOf, gateInputs, testResamples } from "./gate-inputs.js";
import { decideGates, GATES, type Gate } from "./gates.js";
import { type Summary, summarise } from "./outcomes.js";
import { Resampler } from "./resampler.js";
import type { Result } from "./result.js";
import { judgeText } from "./text-verdict.js";
import { type Thresholds, thresholdsSchema } from "./thresholds.js";
import { measureTrust } from "./trust.js";
import { measureUncertainty } from "./uncertainty.js";
import { gateReasons } from "./wording.js";

export interface VerdictOptions {
  /** Those left out are the paper's. */
  thresholds?: Partial<Thresholds>;
  /** Seeds the resamples. */
  seed?: number;
}

/** Judges evidence, or stored results again. It needs no server. */
export function verdict(evidence: Evidence[], options: VerdictOptions = {}): Result[] {
  const thresholds = resolve(thresholdsSchema, options.thresholds ?? {}, "thresholds");
  const resampler = new Resampler(options.seed ?? 0);
  return evidence.map((one) => {
    const result = hasQuiz(one) ? judge(withoutWholeDraws(one), thresholds, resampler) : (one as Result);
    return one.text ? { ...result, text: judgeText(one.text, one, thresholds, resampler) } : result;
  });
}

/** A draw of all the pairs gives the vector itself, and so a retention of 1 that measures nothing. */
export function withoutWholeDraws(evidence: Evidence): Evidence {
  const { extraction, stress, unmeasured } = evidence;
  const { [FEW_SHOT]: fewShot, ...others } = stress;
  if (!fewShot || !extraction || extraction.pairs > FEWEST_FEW_SHOT_PAIRS) return evidence;
  const why = `a draw of ${FEWEST_FEW_SHOT_PAIRS} is no fewer than its ${extraction.pairs} pairs`;
  return { ...evidence, stress: others, fewShot: {}, unmeasured: { ...unmeasured, [FEW_SHOT]: why } };
}

function judge(evidence: Evidence, thresholds: Thresholds, resampler: Resampler): Result {
  const decision = decideGates(gateInputs(evidence), thresholds);
  const { intervals, retentionIntervals, confidence } = measureUncertainty(evidence, decision, thresholds, resampler);
  const { trust, stress } = measureTrust(evidence, intervals.deltaApc, testResamples(evidence, resampler));
  const { gates, deltaAcc, deltaApc, meanRetention, worstRetention } = decision;
  const summarised = <T extends Outcomes>(outcomes: T, base: Outcomes): T & Summary => ({
    ...outcomes,
    ...summarise(outcomes, base),
  });

  const result: Omit<Result, "flags"> = {
    ...evidence,
    text: undefined,
    base: summarised(evidence.base, evidence.base),
    steered: summarised(evidence.steered, evidence.base),
    capability: evidence.capability && {
      deltaAcc: decision.deltaAccCap as number,
      benchmarks: evidence.capability.benchmarks.map((benchmark) => ({ ...benchmark, ...accuracyOf(benchmark) })),
    },
    stress: mapValues(evidence.stress, (stressed, name) => ({
      ...summarised(stressed, stressed.base),
      base: summarised(stressed.base, stressed.base),
      retention: decision.retention[name],
      retentionInterval: retentionIntervals[name],
      ...stress[name],
    })),
    fewShot: mapValues(evidence.fewShot, (outcomes) => summarised(outcomes, evidence.base)),
    deltaAcc,
    deltaApc,
    meanRetention,
    worstRetention,
    gates,
    profile: GATES.filter((gate) => gates[gate] === "pass"),
    reasons: Object.fromEntries(GATES.map((gate) => [gate, gateReasons(gate, decision, evidence)])) as Record<
      Gate,
      string[]
    >,
    customProtocol: evidence.customStressors.length > 0 || !isDeepStrictEqual(thresholds, thresholdsSchema.parse({})),
    intervals,
    confidence,
    trust,
  };
  return { ...result, flags: raiseFlags(result, thresholds) };
}
