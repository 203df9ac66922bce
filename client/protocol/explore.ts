// Layers × strengths in one sweep, on items that the verdict does not use.

import { FaithSteerError, SettingError } from "../base/errors.js";
import { range } from "../base/numbers.js";
import { groupBy, unique } from "../base/records.js";
import { partsOf } from "../readouts/parts.js";
import { positionsOf } from "../settings/settings.js";
import { GATE_SHARE } from "../vectors/draws.js";
import { definitionOf } from "../vectors/operations.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import type { Exploration } from "../verdict/exploration.js";
import { exploredPoint, pickPoint } from "../verdict/exploration.js";
import { itemsOf } from "../verdict/gates.js";
import { adoptVectors } from "./adopt-vectors.js";
import { shapedBy } from "./calibrate.js";
import { candidatesOf } from "./candidate.js";
import { requireAlpha } from "./check-vector.js";
import type { Context } from "./context.js";
import { withDesign } from "./context.js";
import type { DesignedTask } from "./design.js";
import { candidateLayers, fit } from "./fit.js";
import { calibrationTrial, gridOf } from "./grid.js";
import { measure } from "./measure.js";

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

/** Measures every setting, and selects one for each task and method. */
export async function explorePoints(
  context: Context,
  exploring: Context,
  options: ExploreOptions,
): Promise<{ explorations: Exploration[]; picks: SteeringVector[] }> {
  const series = await seriesOf(context, options);
  const found = series.map(async (vectors) => {
    const settings = (await Promise.all(vectors.map((vector) => strengthsOf(context, vector, options)))).flat();
    if (settings.length < 1 || settings.length > MOST_POINTS)
      throw new FaithSteerError(
        `explore: layers × alphas must be from 1 to ${MOST_POINTS} points, got ${settings.length}`,
      );
    const parts = (await measure(exploring, candidatesOf(exploring, settings.map(withGateDraws)))).map(
      (one) => partsOf(one)[0],
    );
    const points = parts.map((part) => exploredPoint(part, context.settings.thresholds));
    const pick = pickPoint(points);
    const [vector, { task, method, readout, items, capability, unmeasured }] = [settings[pick], parts[pick]];
    const capabilityItems = capability ? itemsOf(parts[pick], "utility") : 0;
    const chosen = {
      positions: positionsOf(context.settings, vector),
      pickedFrom: points.length,
      calibration: undefined,
    };
    return {
      vector: { ...vector, ...chosen, ...shapedBy(context, vector, calibrationTrial(context, vector, "", []).items) },
      exploration: {
        task,
        method,
        readout,
        items: items.length,
        capabilityItems,
        unmeasured: Object.keys(unmeasured),
        points,
        pick,
      },
    };
  });
  const all = await Promise.all(found);
  return { explorations: all.map(({ exploration }) => exploration), picks: all.map(({ vector }) => vector) };
}

/** For each task and method, its vector at each layer. */
async function seriesOf(context: Context, options: ExploreOptions): Promise<SteeringVector[][]> {
  if (options.vectors) return adoptVectors(context, options.vectors).map((vector) => [vector]);
  const { design, settings } = context;
  const fitAt = async (task: DesignedTask, layer: number): Promise<SteeringVector[]> =>
    adoptVectors(
      context,
      await fit(withDesign(context, { ...design, settings: { ...settings, layer } }), task, settings.seed),
    );
  const layers = layersToExplore(context, options);
  const byTask = await Promise.all(design.tasks.map((task) => Promise.all(layers.map((layer) => fitAt(task, layer)))));
  const series = groupBy(byTask.flat(2), ({ task, method }) => [task, method]);
  if (series.length === 0) throw new SettingError("methods", "must be 1 or more, got none");
  return series;
}

function layersToExplore(context: Context, { layers }: ExploreOptions): number[] {
  const { layerCount } = context.model.info;
  const stray = layers?.find((layer) => !Number.isInteger(layer) || layer < 0 || layer >= layerCount);
  if (stray !== undefined || layers?.length === 0)
    throw new SettingError("layers", `each must be from 0 to ${layerCount - 1}, got ${stray ?? "none"}`);
  const all = candidateLayers(context);
  const spread = range(DEFAULT_LAYERS).map((step) => all[Math.round((step * (all.length - 1)) / (DEFAULT_LAYERS - 1))]);
  return unique(layers ?? spread).sort((a, b) => a - b);
}

async function strengthsOf(
  context: Context,
  vector: SteeringVector,
  { alphas }: ExploreOptions,
): Promise<SteeringVector[]> {
  const grid = alphas ? undefined : await gridOf(context, [vector]);
  const isWorthTrying = (alpha: number): boolean =>
    !definitionOf(vector).isIdleAtZero || alpha > 0 || (grid?.bothSigns === true && alpha < 0);
  return unique(alphas ?? grid?.alphas.filter(isWorthTrying) ?? [])
    .sort((a, b) => a - b)
    .map((alpha) => {
      requireAlpha(context.model.info, vector, alpha);
      return { ...vector, alpha };
    });
}

function withGateDraws({ fewShot, ...vector }: SteeringVector): SteeringVector {
  return { ...vector, fewShot: fewShot?.[GATE_SHARE] && { [GATE_SHARE]: fewShot[GATE_SHARE] } };
}
