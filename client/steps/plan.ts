import { splitTask } from "../data/splits.js";
import { FaithSteerError } from "../errors.js";
import { COMPONENT_METHODS } from "../methods/methods.js";
import { range, sum } from "../numbers.js";
import type { Prompt } from "../scoring/prompts.js";
import { givenAlpha } from "../settings.js";
import type { SteeringVector } from "../steering-vector.js";
import { FEW_SHOT } from "../stressors.js";
import { adoptVectors } from "./adopt-vectors.js";
import { checkAlphaNames, requireCalibrationItems } from "./calibrate.js";
import { alphaGrid } from "./choose-alpha.js";
import { controlPrompts, PROMPTED_PASS, RANDOM_VECTORS, SWAPPED_PASS } from "./controls.js";
import type { DesignedTask } from "./design.js";
import { FEW_SHOT_DRAWS } from "./draws.js";
import { matchFolders } from "./folder-methods.js";
import { FOS_PROBES, fosPrompts } from "./fos.js";
import { pairPrompts } from "./pairs.js";
import { phaseName } from "./phase-name.js";
import { candidateLayers, searchersOf } from "./search-layers.js";
import type { Study } from "./study.js";
import { RESIDUAL_PASS, residualPrompts } from "./unit-dose.js";

export interface Phase {
  name: string;
  prompts: Prompt[];
  /** How many ways each prompt is finished. */
  conditions: number;
  /** An estimate of the tokens to decode, on the high side: the server's cache and the log can save some. */
  tokens: number;
  /** Extraction reads at the label, and steers nothing. */
  captures: boolean;
}

/** Which steps will run. With `vectors`, extraction is not among them. */
export interface Scope {
  vectors?: SteeringVector[];
  until: "extract" | "calibrate" | "evaluate";
}

type Planned = Pick<SteeringVector, "method" | "alpha">;

/** Tokenises every prompt that the steps will need, so that a bad one ends the run before any work is done. */
export async function plan(study: Study, scope: Scope): Promise<Phase[]> {
  const phases: Promise<Phase>[] = [];
  // Each phase is tokenised while the next ones are listed, so their round trips overlap.
  await listPhases(study, scope, (name, tokenized, conditions, steers = study.design.settings.positions) => {
    const phase = Promise.resolve(tokenized).then((prompts): Phase => {
      const tokens = estimateTokens(prompts, conditions, steers);
      return { name, prompts, conditions, tokens, captures: steers === "nothing" };
    });
    phase.catch(() => {});
    phases.push(phase);
  }).finally(() => Promise.allSettled(phases));
  // All have settled, so the error is that of the first bad phase.
  return Promise.all(phases);
}

async function listPhases(
  study: Study,
  scope: Scope,
  add: (name: string, prompts: Prompt[] | Promise<Prompt[]>, conditions: number, steers?: Steers) => void,
): Promise<void> {
  const { settings, tasks, benchmarks } = study.design;
  const given = scope.vectors && adoptVectors(study, scope.vectors);
  const seeds = scope.vectors ? [settings.seed] : range(settings.seeds, settings.seed);
  const vectorsOf = (task: DesignedTask): Planned[] =>
    given?.filter((vector) => vector.task === task.name) ?? settings.methods.map((method) => ({ method }));
  const methods = tasks.flatMap(vectorsOf).map(({ method }) => method);
  if (methods.length === 0) throw new FaithSteerError("methods: must be 1 or more, got none");
  checkAlphaNames(settings, methods);

  for (const task of tasks) {
    for (const seed of seeds) {
      const name = (pass: string): string => phaseName(study, task.name, pass, seed);
      const splits = splitTask(task, settings, seed);
      const calibration = await study.prompts(splits.calibration);
      if (!scope.vectors) {
        const searchers = searchersOf(study).length;
        const layers = searchers > 0 ? candidateLayers(study, task, splits).length : 0;
        await matchFolders(study, task, seed);
        add(name("extraction"), pairPrompts(study, task, splits), 2, "nothing");
        if (layers > 1) add(name("layer search"), calibration, 2 * layers * searchers);
      } else if (given?.some((vector) => vector.task === task.name && !vector.extraction)) {
        add(phaseName(study, task.name, RESIDUAL_PASS), residualPrompts(study, task), 2, "nothing");
      }
      const swept = vectorsOf(task).filter(
        ({ method, alpha }) => settings.compareCalibration || (givenAlpha(settings, method) ?? alpha) === undefined,
      );
      if (scope.until === "extract" || swept.length === 0) continue;
      requireCalibrationItems(task.name, splits.calibration);
      const grids = swept.map(({ method }) => alphaGrid(method, settings.scale, COMPONENT_METHODS.includes(method)));
      add(name("calibration"), calibration, 1 + sum(grids.map(({ length }) => length - 1)));
      add(name("option mass"), calibration, swept.length);
    }
  }
  if (scope.until !== "evaluate") return;

  const hasControls = settings.controls === "all";
  const hasDraws = settings.stressors.includes(FEW_SHOT) && (given?.some(({ fewShot }) => fewShot) ?? true);
  const draws = hasDraws ? FEW_SHOT_DRAWS.length : 0;
  for (const task of tasks) {
    const name = (pass: string): string => phaseName(study, task.name, pass);
    const vectors = vectorsOf(task).length * seeds.length;
    const { test } = task.splits;
    add(name("clean"), study.prompts(test), 1 + vectors * (1 + draws + (hasControls ? RANDOM_VECTORS : 0)));
    for (const stressor of Object.entries(task.stressors))
      add(name(stressor[0]), study.prompts(test, stressor), 1 + vectors);
    if (!hasControls) continue;
    const { swapped, prompted } = await controlPrompts(study, task);
    if (swapped.length > 0) add(name(SWAPPED_PASS), swapped, 1 + vectors);
    if (prompted.length > 0) add(name(PROMPTED_PASS), prompted, 1);
  }
  const vectors = methods.length * seeds.length;
  for (const { name, parts } of benchmarks) {
    add(phaseName(study, "capability", name), study.prompts(parts.flatMap(({ items }) => items)), 1 + vectors);
  }
  for (const [name, prompts] of Object.entries(settings.diagnostics ? await fosPrompts(study) : {})) {
    const layers = settings.layer === undefined ? tasks.length : 1;
    add(phaseName(study, "capability", `FOS, ${name}`), prompts, 2 * (layers * FOS_PROBES + vectors), "last");
  }
}

type Steers = "response" | "all" | "last" | "nothing";

function estimateTokens(prompts: Prompt[], conditions: number, steers: Steers): number {
  return sum(
    prompts.map(({ tokenized: { tokens, responseStart } }, index) => {
      // What a prompt shares with the one before, such as the system text, is decoded once.
      const previous = prompts[index - 1]?.tokenized.tokens ?? [];
      const shared = Math.max(
        0,
        tokens.findIndex((token, position) => token !== previous[position]),
      );
      if (steers === "all") return conditions * (tokens.length - shared);
      if (steers === "response") return responseStart - shared + conditions * (tokens.length - responseStart);
      return tokens.length - shared + conditions;
    }),
  );
}
