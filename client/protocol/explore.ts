// Layers × strengths in one sweep, on items that the verdict does not use.

import { FaithSteerError, SettingError } from "../base/errors.js";
import { range } from "../base/numbers.js";
import { itemKey } from "../data/item.js";
import { GATE_SHARE } from "../vectors/draws.js";
import { definitionOf } from "../vectors/operations.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import type { Evidence } from "../verdict/evidence.js";
import { type Exploration, exploredPoint, pickPoint } from "../verdict/exploration.js";
import { adoptVectors } from "./adopt-vectors.js";
import { positionsOf } from "./as-asked.js";
import { shapedBy } from "./calibrate.js";
import { candidatesOf } from "./candidate.js";
import { requireAlpha } from "./check-vector.js";
import type { Context } from "./context.js";
import { type DesignedTask, taskNamed } from "./design.js";
import { measure } from "./evaluate.js";
import { extractTask, planExtraction } from "./extract.js";
import { gridOf, type Readings, takeReadings, valueTrials } from "./grid.js";
import { pairTrial } from "./pairs.js";
import { type Phase, phasesOf } from "./plan.js";
import { candidateLayers } from "./search-layers.js";
import { splitStudy } from "./split-study.js";
import { lengthTrials } from "./unit-dose.js";
import { verdictTrials } from "./verdict-trials.js";

export interface ExploreOptions {
  /** Default: five, from a quarter to three quarters of the depth. */
  layers?: number[];
  /** Default: those that calibration tries, less the ones that push the wrong way. */
  alphas?: number[];
  /** In place of extraction. Each stays at its own layers. */
  vectors?: SteeringVector[];
}

const DEFAULT_LAYERS = 5;
const MOST_POINTS = 1000;

export async function planExploration(context: Context, options: ExploreOptions): Promise<Phase[]> {
  const { design, model } = context;
  const series = await seriesOf(context, options, async (...given) => (await planExtraction(...given)).standIns);
  const { exploring, confirming } = splitStudy(context);
  const points = series.flatMap((own) => pointsOf(context, own, options));
  const picks = series.map((own) => pointsOf(context, own, options)[0]);
  return phasesOf(context, [
    ...(options.vectors ? [] : design.tasks.map((task) => pairTrial(design, task, design.settings.seed, [0]))),
    ...lengthTrials(design, series.flat()).values(),
    ...new Set(options.alphas ? [] : valueTrials(design, series.flat()).values()),
    ...verdictTrials(exploring.design, candidatesOf(exploring, points), model.layerCount - 1),
    ...verdictTrials(confirming.design, candidatesOf(confirming, picks), model.layerCount - 1),
  ]);
}

/** Measures every point, and picks one for each task and method. */
export async function explorePoints(
  context: Context,
  options: ExploreOptions,
): Promise<{ explorations: Exploration[]; picks: SteeringVector[] }> {
  const { design, runner } = context;
  for (const task of options.vectors ? [] : design.tasks) {
    await runner.capture(pairTrial(design, task, design.settings.seed, layersToExplore(context, task, options)));
  }
  const series = await seriesOf(context, options, extractTask);
  const readings = options.alphas ? undefined : await takeReadings(context, series.flat());
  const pointsBySeries = series.map((own) => pointsOf(context, own, options, readings));
  const { exploring } = splitStudy(context);
  const candidates = candidatesOf(exploring, pointsBySeries.flat());
  const { evidence } = await measure(exploring, candidates);
  const evidenceOf = new Map(candidates.map(({ vector }, index) => [vector, evidence[index]]));

  const picks: SteeringVector[] = [];
  const explorations = pointsBySeries.map((own, place): Exploration => {
    const all = own.map((point) => evidenceOf.get(point) as Evidence);
    const points = all.map((one) => exploredPoint(one, design.settings.thresholds));
    const pick = pickPoint(points);
    const vector = series[place].find(({ values }) => values === own[pick].values) as SteeringVector;
    const itemKeys = taskNamed(exploring.design, vector.task).splits.test.map(itemKey);
    const chosen = {
      alpha: own[pick].alpha,
      positions: positionsOf(design, vector),
      pickedFrom: own.length,
      calibration: undefined,
    };
    picks.push({ ...vector, ...chosen, ...shapedBy(context, vector, itemKeys) });
    const [{ task, method, items, capability, unmeasured }] = all;
    const capabilityItems = (capability?.benchmarks ?? []).flatMap(({ parts }) =>
      parts.flatMap(({ rows }) => rows),
    ).length;
    return { task, method, items: items.length, capabilityItems, unmeasured: Object.keys(unmeasured), points, pick };
  });
  return { explorations, picks };
}

/** For each task and method, its vector at each layer. */
async function seriesOf(
  context: Context,
  options: ExploreOptions,
  make: typeof extractTask,
): Promise<SteeringVector[][]> {
  if (options.vectors) return adoptVectors(context, options.vectors).map((vector) => [vector]);
  const { design } = context;
  const series: SteeringVector[][] = [];
  for (const task of design.tasks) {
    const byLayer: SteeringVector[][] = [];
    for (const layer of layersToExplore(context, task, options)) {
      const atLayer = { ...context, design: { ...design, settings: { ...design.settings, layer } } };
      byLayer.push(adoptVectors(context, await make(atLayer, task, design.settings.seed)));
    }
    series.push(...byLayer[0].map((_, index) => byLayer.map((vectors) => vectors[index])));
  }
  if (series.length === 0) throw new SettingError("methods", "must be 1 or more, got none");
  return series;
}

function layersToExplore(context: Context, task: DesignedTask, { layers }: ExploreOptions): number[] {
  const { layerCount } = context.model;
  const stray = layers?.find((layer) => !Number.isInteger(layer) || layer < 0 || layer >= layerCount);
  if (stray !== undefined || layers?.length === 0) {
    throw new SettingError("layers", `each must be from 0 to ${layerCount - 1}, got ${stray ?? "none"}`);
  }
  const all = candidateLayers(context, task, task.splits);
  const spread = range(DEFAULT_LAYERS).map((step) => all[Math.round((step * (all.length - 1)) / (DEFAULT_LAYERS - 1))]);
  return [...new Set(layers ?? spread)].sort((a, b) => a - b);
}

/** Each vector at each strength, with only the draws that Gate 3 uses. */
function pointsOf(
  { model }: Context,
  vectors: SteeringVector[],
  { alphas }: ExploreOptions,
  readings?: Readings,
): SteeringVector[] {
  const points = vectors.flatMap((vector) => {
    const grid = gridOf([vector], readings);
    const isWorthTrying = (alpha: number): boolean =>
      !definitionOf(vector).isIdleAtZero || alpha > 0 || (grid.bothSigns && alpha < 0);
    const fewShot = vector.fewShot?.[GATE_SHARE] && { [GATE_SHARE]: vector.fewShot[GATE_SHARE] };
    return [...new Set(alphas ?? grid.alphas.filter(isWorthTrying))]
      .sort((a, b) => a - b)
      .map((alpha) => {
        requireAlpha(model, vector, alpha);
        return { ...vector, alpha, fewShot };
      });
  });
  if (points.length >= 1 && points.length <= MOST_POINTS) return points;
  throw new FaithSteerError(`explore: layers × alphas must be from 1 to ${MOST_POINTS} points, got ${points.length}`);
}
