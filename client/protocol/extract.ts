import { cosine, norm } from "../base/algebra.js";
import { itemKey } from "../data/item.js";
import type { Trial } from "../scoring/trial.js";
import { type Draw, drawsOf, FEW_SHOT, FEW_SHOT_DRAWS } from "../vectors/draws.js";
import { makeVector } from "../vectors/make-vector.js";
import type { FolderEntry } from "../vectors/method-folder.js";
import { type Activations, caa, type Method, meanResidualNorm } from "../vectors/methods/methods.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import { asAsked } from "./as-asked.js";
import type { Context } from "./context.js";
import type { DesignedTask } from "./design.js";
import { matchFolders } from "./folder-methods.js";
import { capturePairs, pairTrial } from "./pairs.js";
import { candidateLayers, type Found, type Search, searchersOf, searchLayers, searchTrial } from "./search-layers.js";
import { type Splits, splitTask } from "./splits.js";
import { questionKey, type TextDesign } from "./text/design-text.js";
import { readTextPairs, textLayers } from "./text/extract-text.js";

/** What extraction will read, and from which layers it will choose. */
async function extractionOf(
  context: Context,
  task: DesignedTask,
  seed: number,
): Promise<{ search: Search; folders: Map<string, FolderEntry>; pairs: Trial; splits: Splits }> {
  const splits = splitTask(task, context.design.settings, seed);
  const searchers = searchersOf(context);
  const layers = searchers.length > 0 ? candidateLayers(context, task, splits) : [];
  const folders = await matchFolders(context, task, seed);
  const captured = new Set([...layers, ...[...folders.values()].map(({ layer }) => layer)]);
  const pairs = pairTrial(context.design, task, seed, [...captured]);
  return { search: { task, seed, layers, searchers }, folders, pairs, splits };
}

/** Extraction's trials, and for each vector that it will make, a stand-in that needs as many trials as any could. */
export async function planExtraction(
  context: Context,
  task: DesignedTask,
  seed: number,
): Promise<{ trials: Trial[]; standIns: SteeringVector[] }> {
  const { design, model } = context;
  const { methods, scale, stressors } = design.settings;
  if (methods.length === 0) return { trials: [], standIns: [] };
  const quiz = task.writing?.isAlone ? undefined : await extractionOf(context, task, seed);
  const layers = quiz?.search.layers ?? textLayers(context, task, task.writing as TextDesign);
  const values = new Float32Array(model.width).fill(1);
  const probes = (quiz?.search.searchers ?? []).flatMap(() => layers.map((layer) => ({ layer, values })));
  const fewShot = stressors.includes(FEW_SHOT)
    ? Object.fromEntries(FEW_SHOT_DRAWS.map(({ percent }) => [`${percent}%`, [values, values, values]]))
    : undefined;
  const extraction = {
    ...model,
    seed,
    scale,
    pairs: (quiz?.pairs.items ?? task.writing?.extraction ?? []).length,
    residualNorm: 1,
    caaNorm: 1,
    cosineWithCaa: 0,
    itemKeys: [],
  };
  // Searched layers may differ between tasks.
  const layer = layers[design.tasks.indexOf(task) % layers.length] ?? 0;
  return {
    trials: quiz ? [quiz.pairs, ...(layers.length > 1 ? [searchTrial(design, quiz.search, probes)] : [])] : [],
    standIns: methods.map((method) => ({
      task: task.name,
      method,
      layer,
      values: values.slice(),
      fewShot,
      extraction,
    })),
  };
}

interface ReadPairs {
  activationsAt(layer: number): Activations;
  foundFor(method: string): Found;
  draws: Draw[];
  folders: Map<string, FolderEntry>;
  /** The items that shaped the vectors. */
  itemKeys: string[];
}

async function readPairs(context: Context, task: DesignedTask, seed: number): Promise<ReadPairs> {
  if (task.writing?.isAlone) {
    const { found, ...read } = await readTextPairs(context, task, task.writing);
    const itemKeys = [...task.writing.extraction, ...task.writing.calibration].map(({ ask }) => questionKey(ask));
    return { ...read, foundFor: () => found, folders: new Map(), itemKeys };
  }
  const { folders, splits, search, pairs } = await extractionOf(context, task, seed);
  const activationsAt = await capturePairs(context, pairs);
  const searches = await searchLayers(context, search, activationsAt);
  const foundFor = (method: string): Found => searches[context.design.settings.layerSearch === "own" ? method : "caa"];
  const itemKeys = [...splits.extraction, ...(search.layers.length === 1 ? [] : splits.calibration)].map(itemKey);
  return { activationsAt, foundFor, draws: drawsOf(splits.extraction, seed), folders, itemKeys };
}

/** Makes a vector for each method, at the given layer or the best one, with its few-shot draws. */
export async function extractTask(context: Context, task: DesignedTask, seed: number): Promise<SteeringVector[]> {
  const { settings, methods } = context.design;
  if (settings.methods.length === 0) return [];
  const {
    folders,
    activationsAt,
    foundFor,
    itemKeys,
    draws: [whole, ...draws],
  } = await readPairs(context, task, seed);

  const vectors = settings.methods.map((method): SteeringVector => {
    const folder = folders.get(method);
    const search = foundFor(method);
    const layer = folder?.layer ?? search.layer;
    if (search && search.layer !== layer) {
      context.warn(
        `${task.name}, ${method}: its folder is for layer ${layer}, but the search put the other methods at ` +
          `${search.layer}. Give --layer ${layer} to compare them at one layer.`,
      );
    }
    const pairs = activationsAt(layer);
    const make = (draw: Draw): Float32Array => {
      const own: Method = folder ? () => folder.vectors[draw.name].values : methods[method];
      return makeVector(task.name, [method, own], keepPairs(pairs, draw), settings.scale);
    };
    const values = make(whole);
    const fewShot: SteeringVector["fewShot"] = settings.stressors.includes(FEW_SHOT) ? {} : undefined;
    for (const draw of draws) {
      if (fewShot && draw.share) fewShot[draw.share] = [...(fewShot[draw.share] ?? []), make(draw)];
    }
    return {
      task: task.name,
      method,
      layer,
      values,
      fewShot,
      origin: folder?.vectors[whole.name].origin,
      extraction: {
        model: context.model.model,
        fingerprint: context.model.fingerprint,
        seed,
        scale: settings.scale,
        pairs: whole.pairs.length,
        residualNorm: meanResidualNorm(pairs),
        caaNorm: norm(caa(pairs)),
        cosineWithCaa: cosine(values, caa(pairs)),
        layerSearch: search?.layer === layer ? search.curve : undefined,
        ownSearch: (settings.layerSearch === "own" && !task.writing?.isAlone) || undefined,
        itemKeys,
      },
    };
  });
  return asAsked(settings, vectors);
}

function keepPairs({ positive, negative }: Activations, { pairs }: Draw): Activations {
  return { positive: pairs.map((place) => positive[place]), negative: pairs.map((place) => negative[place]) };
}
