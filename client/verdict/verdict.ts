import { isDeepStrictEqual } from "node:util";
import { resolve } from "../base/check-input.js";
import { mean } from "../base/numbers.js";
import { mapValues } from "../base/records.js";
import { accuracyOf, CHANGE, RETENTION, retentionOf } from "../evidence/criteria.js";
import type { Evidence, Measured, Part } from "../evidence/evidence.js";
import { groupsOfItems } from "../evidence/evidence.js";
import type { Outcomes, Summary } from "../evidence/outcomes.js";
import { changesOf, firstOf, meanScore } from "../evidence/outcomes.js";
import { excludesZero, Resampler } from "../evidence/resampler.js";
import type { Finding, JudgedRow, Judgement, Result, Trust } from "../evidence/result.js";
import { GATES } from "../evidence/result.js";
import type { Thresholds } from "../evidence/thresholds.js";
import { thresholdsSchema } from "../evidence/thresholds.js";
import { joinParts, rulesOf, splitParts } from "../readouts/parts.js";
import { decide, decisive } from "./decision.js";
import { figureOf, meanDifference } from "./estimate.js";
import { raiseFlags } from "./flags.js";
import { decideGates } from "./gates.js";

export interface VerdictOptions {
  /** Those left out are the paper's. */
  thresholds?: Partial<Thresholds>;
  /** Seeds the resamples. */
  seed?: number;
}

/** Judges evidence, or stored results again. It needs no server. Rows that differ only in their seed are compared. */
export function verdict(evidence: Evidence[], options: VerdictOptions = {}): Result[] {
  const thresholds = resolve(thresholdsSchema, options.thresholds ?? {}, "thresholds");
  const resampler = new Resampler(options.seed ?? 0);
  const rows = evidence.map((one) => {
    const { subject, parts } = splitParts(one);
    const benchmarks = subject.capability?.benchmarks.map((benchmark) => ({ ...benchmark, ...accuracyOf(benchmark) }));
    const capability = benchmarks
      ? { ...subject.capability, deltaAcc: mean(benchmarks.map(({ deltaAcc }) => deltaAcc)), benchmarks }
      : null;
    const row: JudgedRow = { ...subject, capability };
    return { row, judgements: parts.map((part) => judge(row, part, thresholds, resampler)) };
  });
  const results = rows.map(({ row, judgements }) => {
    const seeds = rows.filter((other) => other.row.task === row.task && other.row.method === row.method);
    const flagged = judgements.map((own, index) => {
      const repeats = seeds.map((other) => other.judgements[index].gates);
      return { ...own, flags: raiseFlags({ ...row, ...own }, repeats, thresholds) };
    });
    return joinParts<Result>(row, flagged);
  });
  const verdicts = results.map(decisive);
  return results.map((result, index) => {
    const rivals = verdicts.filter(({ task, readout }) => task === result.task && readout === verdicts[index].readout);
    const { task, method, ...rest } = result;
    return {
      task,
      method,
      ...{ decision: decide(verdicts[index], rivals, resampler) },
      ...(rest as Omit<typeof rest, "decision">),
    };
  });
}

function judge(
  row: JudgedRow,
  measured: Measured,
  thresholds: Thresholds,
  resampler: Resampler,
): Omit<Judgement, "flags"> {
  const part: Part = { ...row, ...measured };
  const { base, steered, controls, extraction } = part;
  const rules = rulesOf(part);
  const decided = decideGates(part, thresholds, resampler);
  const found = (metric: string): Finding | undefined => decided.criteria.find((one) => one.metric === metric);
  const change = found(CHANGE.metric) as Finding;
  const resamples = resampler.of(part.task, groupsOfItems(part.items));
  const own = rules.trust?.(part, resamples);
  const summarised = <T extends Outcomes>(outcomes: T, from: Outcomes): T & Summary => ({
    ...outcomes,
    ...rules.summarise(outcomes, from, row.reduces !== undefined),
  });

  const stress = mapValues(measured.stress, (stressed, name) => {
    const retention = figureOf(part, resampler, (sample) => retentionOf(stressed, steered, sample));
    const effect = meanDifference(part, resampler, stressed, stressed.base);
    return {
      ...summarised(stressed, stressed.base),
      base: summarised(stressed.base, stressed.base),
      ...{ retention: retention.value, retentionInterval: retention.interval },
      ...{ deltaApc: effect.value, deltaApcInterval: effect.interval },
      effectRetention: excludesZero(change.interval) ? effect.value / change.value : null,
      ...own?.stress[name],
    };
  });
  const retentions = Object.values(stress).map(({ retention }) => retention);
  const unitDose = extraction?.residualNorm ? (row.norm as number) / extraction.residualNorm : row.unitDose;
  const trust: Trust = {
    dose: part.measuredDose ?? (unitDose === undefined ? null : Math.abs(row.alpha as number) * unitDose),
    antiSteered: mean(changesOf(steered, base).map((one) => Number(one < 0))),
    randomRank: controls?.randomApc.length
      ? 1 +
        controls.randomApc.filter((random) => random >= meanScore(firstOf(steered, controls.items ?? Infinity))).length
      : null,
    promptedApc: controls?.prompted ? meanScore(controls.prompted) : null,
    overPrompt: controls?.prompted ? meanDifference(part, resampler, steered, controls.prompted) : null,
    ...own?.trust,
  };
  return {
    ...measured,
    ...{ base: summarised(base, base), steered: summarised(steered, base), stress },
    fewShot: mapValues(measured.fewShot, (outcomes) => summarised(outcomes, base)),
    ...{ deltaApc: change.value, deltaAcc: found("deltaAcc")?.value },
    meanRetention: retentions.length > 0 ? mean(retentions) : null,
    worstRetention: found(RETENTION.metric)?.value ?? null,
    ...decided,
    intervals: {
      ...{ deltaAccCap: null, retention: null, acc: steered.correct ? resamples.meanInterval(steered.correct) : null },
      ...Object.fromEntries(decided.criteria.map(({ metric, interval }) => [metric, interval])),
    },
    profile: GATES.filter((gate) => decided.gates[gate] === "pass"),
    customProtocol: part.customStressors.length > 0 || !isDeepStrictEqual(thresholds, thresholdsSchema.parse({})),
    trust,
  };
}
