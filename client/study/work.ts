// The protocol as one list of stages: fit, search the layer, calibrate, evaluate. A dry run does the same list.

import { SettingError } from "../base/errors.js";
import type { Evidence } from "../evidence/evidence.js";
import { warnOfUsedItems } from "../protocol/adopt-vectors.js";
import { Budget } from "../protocol/budget.js";
import { calibrate } from "../protocol/calibrate.js";
import { withCondition } from "../protocol/conditional.js";
import { seedsOf } from "../protocol/context.js";
import { evaluate } from "../protocol/evaluate.js";
import type { ExploreOptions } from "../protocol/explore.js";
import { explorePoints } from "../protocol/explore.js";
import { fit } from "../protocol/fit.js";
import type { OnTrial } from "../protocol/measure.js";
import { previewText } from "../protocol/preview.js";
import { splitStudy } from "../protocol/split-study.js";
import type { PromptSet } from "../record/prompt-file.js";
import type { RunRecord } from "../record/run-record.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import type { Study, Work } from "./study.js";
/** Which stages will run. */
export interface Scope {
  until: "extract" | "calibrate" | "evaluate";
  /** They take the place of the methods' vectors, unless they are to race `withMethods`. */
  vectors?: SteeringVector[];
  withMethods?: boolean;
  /** Tries layers × strengths in place of the layer search and calibration. */
  exploring?: ExploreOptions;
}

export interface Findings extends Pick<RunRecord, "explorations" | "preview"> {
  vectors: SteeringVector[];
  evidence: Evidence[];
  prompts: PromptSet[];
}

export function vectorsWork(study: Study, { vectors: given, withMethods, until }: Scope): Work<SteeringVector[]> {
  if (!given) study.applyPreset();
  return async (context) => {
    const { settings, design } = context;
    const finish = async (own: SteeringVector[]): Promise<SteeringVector[]> =>
      until === "extract" ? own : calibrate(context, own);
    if (given && !withMethods) return finish(given);
    const apart = (vector: SteeringVector): SteeringVector =>
      settings.methods.includes(vector.method)
        ? { ...vector, method: `${vector.method}-given`, madeBy: vector.madeBy ?? vector.method }
        : vector;
    const vectors = await finish(given?.map(apart) ?? []);
    // Calibration follows its task's layer search at once, while the server still has the prompts in its cache.
    for (const seed of seedsOf(settings)) {
      for (const group of settings.pool ? [design.tasks] : design.tasks.map((task) => [task])) {
        const fitted: SteeringVector[] = [];
        for (const task of group) fitted.push(...(await fit(context, task, seed)));
        vectors.push(...(await finish(fitted)));
      }
    }
    if (vectors.length === 0 && until !== "evaluate") throw new SettingError("methods", "must be 1 or more, got none");
    return vectors;
  };
}

export function verdictWork(study: Study, scope: Scope, budget: Budget = new Budget()): Work<Findings> {
  const { exploring } = scope;
  const prepare = exploring ? undefined : vectorsWork(study, scope);
  return async (whole) => {
    warnOfUsedItems(whole, scope.vectors ?? exploring?.vectors ?? []);
    const halves = exploring && (await splitStudy(whole));
    const explored = halves && (await explorePoints(whole, halves.exploring, exploring, budget));
    const { context, vectors } = await withCondition(
      halves?.confirming ?? whole,
      explored?.picks ?? (await prepare?.(whole)) ?? [],
    );
    const renderers = new Map<string, Parameters<OnTrial>>();
    const evidence = await evaluate(context, vectors, (id, render) => renderers.set(`${id}`, [id, render]), budget);
    const prompts: PromptSet[] = [];
    for (const [id, render] of whole.isDryRun ? [] : renderers.values()) prompts.push({ id, prompts: await render() });
    return { vectors, evidence, prompts, explorations: explored?.explorations, preview: await previewText(whole) };
  };
}
