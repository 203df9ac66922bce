// Searches methods, layers and strengths, on items that the verdict does not use.

import { SettingError } from "../base/errors.js";
import { range } from "../base/numbers.js";
import { groupBy, unique } from "../base/records.js";
import { PAPER_METHODS } from "../vectors/methods/methods.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import type { Exploration } from "../verdict/exploration.js";
import { adoptVectors } from "./adopt-vectors.js";
import type { Budget } from "./budget.js";
import type { Context } from "./context.js";
import { withDesign } from "./context.js";
import type { DesignedTask } from "./design.js";
import { candidateLayers, fit, MODEL_METHODS, searchLayers } from "./fit.js";
import { search } from "./search.js";

export interface ExploreOptions {
  /** Default: five, from a quarter to three quarters of the depth. For text, the two that a quick probe favours. */
  layers?: number[];
  /** Default: those that calibration tries, less the ones that push the wrong way. */
  alphas?: number[];
  /** In place of extraction. Each stays at its own layers. */
  vectors?: SteeringVector[];
  /** The most tokens that the search and the verdict may decode together. */
  budget?: number;
}

const DEFAULT_LAYERS = 5;
const PROBED_LAYERS = 2;

/** Selects one setting for each task and method or, where answers are slow, one for each task. */
export async function explorePoints(
  context: Context,
  exploring: Context,
  options: ExploreOptions,
  budget: Budget,
): Promise<{ explorations: Exploration[]; picks: SteeringVector[] }> {
  const { design, settings } = context;
  const given = options.vectors && adoptVectors(context, options.vectors);
  const byTask = design.tasks.map(async (task) => {
    const [readout] = task.readouts;
    const atLayer = async (layer: number, methods: string[]): Promise<SteeringVector[]> =>
      adoptVectors(
        context,
        await fit(withDesign(context, { ...design, settings: { ...settings, layer } }), task, settings.seed, methods),
      );
    const vectors =
      given?.filter((vector) => vector.task === task.name) ?? (await firstVectors(context, task, options, atLayer));
    const isLayerFree = !given && !options.layers && settings.layer === undefined;
    const further = async (
      { layer, method, madeBy }: SteeringVector,
      step: number,
    ): Promise<SteeringVector | undefined> =>
      isLayerFree ? (await atLayer(layer + step, [madeBy ?? method])).find((one) => one.method === method) : undefined;
    const series = groupBy(vectors, ({ method }) => [readout.isSlow || method]);
    return Promise.all(series.map((own) => search({ context, exploring, task, options, budget, further }, own)));
  });
  const found = (await Promise.all(byTask)).flat();
  if (found.length === 0) throw new SettingError("methods", "must be 1 or more, got none");
  return { explorations: found.map(({ exploration }) => exploration), picks: found.map(({ vector }) => vector) };
}

async function firstVectors(
  context: Context,
  task: DesignedTask,
  { layers }: ExploreOptions,
  atLayer: (layer: number, methods: string[]) => Promise<SteeringVector[]>,
): Promise<SteeringVector[]> {
  const { settings, design, model } = context;
  const [readout] = task.readouts;
  const stray = layers?.find((layer) => !Number.isInteger(layer) || layer < 0 || layer >= model.info.layerCount);
  if (stray !== undefined || layers?.length === 0)
    throw new SettingError("layers", `each must be from 0 to ${model.info.layerCount - 1}, got ${stray ?? "none"}`);
  const canDistil = readout.isSlow && readout.lesson(settings.seed, Boolean(settings.reduce)) && !settings.operation;
  const own = settings.methods.filter((method) => !PAPER_METHODS.includes(method));
  const methods = design.areMethodsNamed
    ? settings.methods
    : ["caa", ...own, ...(canDistil && !settings.for ? ["distil"] : [])];
  const [whole, layered] = [true, false].map((side) =>
    methods.filter((method) => Object.hasOwn(MODEL_METHODS, method) === side),
  );

  const all = candidateLayers(context);
  let chosen =
    layers ?? range(DEFAULT_LAYERS).map((step) => all[Math.round((step * (all.length - 1)) / (DEFAULT_LAYERS - 1))]);
  if (!layers && readout.isSlow && layered.length > 0) {
    const { layer, curve } = (await searchLayers(context, task, settings.seed, ["caa"])).found.caa;
    chosen = curve
      ?.toSorted((a, b) => b.effect - a.effect)
      .slice(0, PROBED_LAYERS)
      .map((point) => point.layer) ?? [layer];
  }
  const directions = await Promise.all(
    unique(chosen)
      .sort((a, b) => a - b)
      .map((layer) => atLayer(layer, layered)),
  );
  return [...directions.flat(), ...(await atLayer(0, whole))];
}
