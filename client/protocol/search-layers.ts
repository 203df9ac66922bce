import { FaithSteerError, SettingError } from "../base/errors.js";
import { mean, range } from "../base/numbers.js";
import { steer } from "../interventions/intervention.js";
import { outcomesOf } from "../readouts/choice.js";
import type { Trial } from "../scoring/trial.js";
import type { Directions } from "../vectors/layers.js";
import { makeVector } from "../vectors/make-vector.js";
import type { Activations } from "../vectors/methods/methods.js";
import type { Extraction } from "../vectors/steering-vector.js";
import type { Context } from "./context.js";
import type { Design, DesignedTask } from "./design.js";
import { calibrationTrial } from "./grid.js";
import type { Splits } from "./splits.js";

export interface Search {
  task: DesignedTask;
  seed: number;
  layers: number[];
  /** The methods whose vectors each choose a layer. */
  searchers: string[];
}

export interface Found {
  layer: number;
  curve?: Extraction["layerSearch"];
}

const PROBE_ALPHA = 0.1;

/** The given layer, or the blocks from a quarter to three quarters of the depth. */
export function candidateLayers(context: Context, task: DesignedTask, { calibration }: Splits): number[] {
  const { layer } = context.design.settings;
  const { layerCount } = context.model;
  if (layer !== undefined) {
    if (layer >= layerCount) throw new SettingError("layer", `must be from 0 to ${layerCount - 1}, got ${layer}`);
    return [layer];
  }
  if (calibration.length === 0 && task.data) {
    throw new FaithSteerError(`${task.name}: the layer search needs 1 or more calibration items, got 0. Give --layer.`);
  }
  const last = Math.floor((3 * layerCount) / 4);
  const first = Math.min(last, Math.ceil(layerCount / 4));
  return range(last - first + 1, first);
}

/** The methods whose vectors choose a layer. A folder's vectors exist at one layer only, so it never does. */
export function searchersOf({ design: { settings, folders } }: Context): string[] {
  const methods = settings.methods.filter((method) => !Object.hasOwn(folders, method));
  return settings.layerSearch === "own" || methods.length === 0 ? methods : ["caa"];
}

/** A small push each way, along each of the directions. */
export function searchTrial(design: Design, { task, seed }: Search, probes: Directions[]): Trial {
  // The pushes are additions, whatever the operation.
  const positions = design.positionsGiven ? design.settings.positions : "response";
  const pushes = probes.flatMap((probe) => [1, -1].map((sign) => steer(probe, sign * PROBE_ALPHA, positions)));
  return calibrationTrial(design, task, seed, "layer search", pushes);
}

/** For each searcher, the layer at which those pushes move APC the most. */
export async function searchLayers(
  { design, runner }: Context,
  search: Search,
  activationsAt: (layer: number) => Activations,
): Promise<Record<string, Found>> {
  const { task, layers, searchers } = search;
  if (layers.length <= 1) return Object.fromEntries(searchers.map((method) => [method, { layer: layers[0] }]));
  const probes = layers.flatMap((layer) => {
    const pairs = activationsAt(layer);
    return searchers.map((method) => {
      return { method, layer, values: makeVector(task.name, [method, design.methods[method]], pairs, "relative") };
    });
  });
  const trial = searchTrial(design, search, probes);
  const scoresOf = await runner.score(trial);
  const apcs = trial.interventions.map((push) => mean(outcomesOf(trial.items, scoresOf(push)).p));
  const results = searchers.map((method) => {
    const curve = probes.flatMap(({ layer, ...probe }, i) =>
      probe.method === method ? { layer, effect: apcs[2 * i] - apcs[2 * i + 1] } : [],
    );
    return [method, { layer: curve.reduce((best, point) => (point.effect > best.effect ? point : best)).layer, curve }];
  });
  return Object.fromEntries(results);
}
