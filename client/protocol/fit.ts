// The first two stages: make each method's vector from the pairs, and search for its layer.

import { cosine, norm, randomDirection } from "../base/algebra.js";
import { FaithSteerError, SettingError } from "../base/errors.js";
import { range } from "../base/numbers.js";
import { groupBy, unique } from "../base/records.js";
import { steer } from "../interventions/intervention.js";
import type { Lab, Pairs } from "../readouts/readout.js";
import type { Draw } from "../vectors/draws.js";
import { FEW_SHOT } from "../vectors/draws.js";
import { makeVector } from "../vectors/make-vector.js";
import type { Method } from "../vectors/methods/methods.js";
import { caa, meanResidualNorm } from "../vectors/methods/methods.js";
import type { Extraction, SteeringVector } from "../vectors/steering-vector.js";
import { asAsked } from "./as-asked.js";
import type { Context } from "./context.js";
import type { DesignedTask } from "./design.js";
import { distil } from "./distil.js";
import { matchFolders } from "./folder-methods.js";

/** The methods that run the model themselves. The others make a direction from the pairs' residuals. */
export const MODEL_METHODS: Record<
  string,
  (context: Context, task: DesignedTask, seed: number) => Promise<SteeringVector>
> = { distil };

interface Found {
  layer: number;
  curve?: Extraction["layerSearch"];
}

/** The given layer, or the blocks from a quarter to three quarters of the depth. */
export function candidateLayers({ settings: { layer }, model }: Lab, most: number = Infinity): number[] {
  const { layerCount } = model.info;
  if (layer !== undefined) {
    if (layer >= layerCount) throw new SettingError("layer", `must be from 0 to ${layerCount - 1}, got ${layer}`);
    return [layer];
  }
  const last = Math.floor((3 * layerCount) / 4);
  const first = Math.min(last, Math.ceil(layerCount / 4));
  const all = range(last - first + 1, first);
  return all.filter((_, index) => index % Math.max(1, Math.ceil(all.length / most)) === 0);
}

/** Reads the pairs, and finds for each of the `searchers` the layer at which a small push moves the behaviour most. */
export async function searchLayers(
  context: Context,
  { name, readouts: [readout] }: DesignedTask,
  seed: number,
  searchers: string[],
  alsoAt: number[] = [],
): Promise<{ pairs: Pairs; found: Record<string, Found>; items: Pairs["items"] }> {
  const probe = readout.probe(seed);
  const layers = searchers.length > 0 ? candidateLayers(context, probe.layers) : [];
  const pairs = await readout.readPairs(context, seed, unique([...layers, ...alsoAt]));
  if (layers.length <= 1)
    return {
      pairs,
      items: pairs.items,
      found: Object.fromEntries(searchers.map((one) => [one, { layer: layers[0] }])),
    };
  if (probe.items.length === 0)
    throw new FaithSteerError(`${name}: the layer search needs 1 or more calibration items, got 0. Give --layer.`);

  // The pushes are additions, whatever the operation.
  const positions = context.settings.positions ?? "response";
  const effectsAt = (layer: number): Promise<number[]> => {
    const activations = pairs.activationsAt(layer);
    const effectOf = async (method: string): Promise<number> => {
      const values = vectorFrom(context, name, [method, context.design.methods[method]], activations, "relative");
      const pushes = [1, -1].map((sign) => steer({ values, layer }, sign * probe.alpha, positions));
      const [up, down] = await Promise.all(pushes.map((push) => probe.lean(context, push)));
      return up - down;
    };
    return Promise.all(searchers.map(effectOf));
  };
  const effects = await Promise.all(layers.map(effectsAt));
  const found = searchers.map((method, index) => {
    const curve = layers.map((layer, place) => ({ layer, effect: effects[place][index] }));
    return [method, { layer: curve.reduce((best, point) => (point.effect > best.effect ? point : best)).layer, curve }];
  });
  return { pairs, found: Object.fromEntries(found), items: [...pairs.items, ...probe.items] };
}

/** Makes a vector for each method, at the given layer or the best one, with its few-shot draws. */
export async function fit(
  context: Context,
  task: DesignedTask,
  seed: number,
  methods: string[] = context.settings.methods,
): Promise<SteeringVector[]> {
  const runsModel = (method: string): boolean =>
    Object.hasOwn(MODEL_METHODS, method) && !Object.hasOwn(context.design.methods, method);
  const vectors = await fitDirections(
    context,
    task,
    seed,
    methods.filter((method) => !runsModel(method)),
  );
  for (const method of methods.filter(runsModel)) vectors.push(await MODEL_METHODS[method](context, task, seed));
  return asAsked(
    context,
    vectors.sort((a, b) => methods.indexOf(a.method) - methods.indexOf(b.method)),
  );
}

async function fitDirections(
  context: Context,
  task: DesignedTask,
  seed: number,
  methods: string[],
): Promise<SteeringVector[]> {
  const { settings, design, model } = context;
  if (methods.length === 0) return [];
  const folders = await matchFolders(context, task, seed);
  // A folder's vectors exist at one layer only, so they never choose one.
  const free = methods.filter((method) => !folders.has(method));
  const isOwnSearch = settings.layerSearch === "own";
  const searchers = isOwnSearch || free.length === 0 ? free : ["caa"];
  const { pairs, found, items } = await searchLayers(
    context,
    task,
    seed,
    searchers,
    [...folders.values()].map(({ layer }) => layer),
  );
  const itemKeys = unique(items.map((item) => task.readouts[0].keysOf(item)[0]));
  const [whole, ...draws] = pairs.draws;

  return methods.map((method): SteeringVector => {
    const folder = folders.get(method);
    const search: Found | undefined = found[isOwnSearch ? method : "caa"];
    const layer = folder?.layer ?? search.layer;
    if (search && search.layer !== layer && !context.isDryRun) {
      context.warn(
        `${task.name}, ${method}: its folder is for layer ${layer}, but the search put the other methods at ` +
          `${search.layer}. Give --layer ${layer} to compare them at one layer.`,
      );
    }
    const all = pairs.activationsAt(layer);
    const make = (draw: Draw): Float32Array => {
      const own: Method = folder ? () => folder.vectors[draw.name].values : design.methods[method];
      const [positive, negative] = [all.positive, all.negative].map((side) => draw.pairs.map((place) => side[place]));
      return vectorFrom(context, task.name, [method, own], { positive, negative }, settings.scale);
    };
    const values = make(whole);
    const byShare = groupBy(settings.stressors.includes(FEW_SHOT) ? draws : [], ({ share }) => [share]);
    const fewShot =
      byShare.length > 0 ? Object.fromEntries(byShare.map((own) => [own[0].share, own.map(make)])) : undefined;
    const extraction: Extraction = {
      ...{ model: model.info.model, fingerprint: model.info.fingerprint, seed, scale: settings.scale },
      pairs: whole.pairs.length,
      residualNorm: meanResidualNorm(all),
      caaNorm: norm(caa(all)),
      cosineWithCaa: cosine(values, caa(all)),
      layerSearch: search?.layer === layer ? search.curve : undefined,
      ownSearch: isOwnSearch || undefined,
      itemKeys,
    };
    return { task: task.name, method, layer, values, fewShot, origin: folder?.vectors[whole.name].origin, extraction };
  });
}

let standIns = 0;

function vectorFrom({ isDryRun, model }: Lab, ...how: Parameters<typeof makeVector>): Float32Array {
  if (!isDryRun) return makeVector(...how);
  // Their lengths differ, since rows that push equally hard would share their random controls.
  const length = 1 + (++standIns % 1000) / 1000;
  return randomDirection(model.info.width, "stand-in", standIns).map((value) => value * length);
}
