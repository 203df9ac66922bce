import type { Item } from "../data/item.js";
import type { Splits } from "../data/splits.js";
import { FaithSteerError } from "../errors.js";
import type { Activations } from "../methods/methods.js";
import { mean, range } from "../numbers.js";
import type { Condition } from "../scoring/condition.js";
import type { Extraction } from "../steering-vector.js";
import { outcomesOf } from "../verdict/outcomes.js";
import type { DesignedTask } from "./design.js";
import { makeVector } from "./make-vector.js";
import { phaseName } from "./phase-name.js";
import type { Study } from "./study.js";

interface Search {
  seed: number;
  layers: number[];
  /** The methods whose vectors each choose a layer. */
  searchers: string[];
  activationsAt(layer: number): Activations;
}

const PROBE_ALPHA = 0.1;

/** The given layer, or the blocks from a quarter to three quarters of the depth. */
export function candidateLayers(study: Study, task: DesignedTask, { calibration }: Splits): number[] {
  const { layer } = study.design.settings;
  const { layerCount } = study.model;
  if (layer !== undefined) {
    if (layer >= layerCount) throw new FaithSteerError(`layer: must be from 0 to ${layerCount - 1}, got ${layer}`);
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
export function searchersOf({ design: { settings, folders } }: Study): string[] {
  const methods = settings.methods.filter((method) => !Object.hasOwn(folders, method));
  return settings.layerSearch === "own" || methods.length === 0 ? methods : ["caa"];
}

/** For each searcher, the layer at which a small push each way moves APC the most. */
export async function searchLayers(
  study: Study,
  task: string,
  items: Item[],
  { seed, layers, searchers, activationsAt }: Search,
): Promise<Record<string, { layer: number; curve?: Extraction["layerSearch"] }>> {
  if (layers.length <= 1) return Object.fromEntries(searchers.map((method) => [method, { layer: layers[0] }]));
  const { settings, methods } = study.design;
  const probes = layers.flatMap((layer) => {
    const pairs = activationsAt(layer);
    return searchers.map((method) => {
      const values = makeVector(task, [method, methods[method]], pairs, "relative");
      const push = (alpha: number): Condition => ({
        steering: { values, layer, alpha, positions: settings.positions },
      });
      return { method, layer, up: push(PROBE_ALPHA), down: push(-PROBE_ALPHA) };
    });
  });
  const conditions = probes.flatMap(({ up, down }) => [up, down]);
  const phase = phaseName(study, task, "layer search", seed);
  const scoresOf = await study.scorer.score({
    phase,
    prompts: await study.prompts(items),
    conditions,
    cacheGroup: `${task} calibration`,
  });
  const apc = (condition: Condition): number => mean(outcomesOf(items, scoresOf(condition)).p);

  return Object.fromEntries(
    searchers.map((method) => {
      const own = probes.filter((probe) => probe.method === method);
      const curve = own.map(({ layer, up, down }) => ({ layer, effect: apc(up) - apc(down) }));
      return [
        method,
        { layer: curve.reduce((best, point) => (point.effect > best.effect ? point : best)).layer, curve },
      ];
    }),
  );
}
