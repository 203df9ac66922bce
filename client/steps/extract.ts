import { itemKey } from "../data/item.js";
import { splitTask } from "../data/splits.js";
import { type Activations, caa, type Method, meanResidualNorm } from "../methods/methods.js";
import type { SteeringVector } from "../steering-vector.js";
import { FEW_SHOT } from "../stressors.js";
import { cosine, norm } from "../vectors.js";
import type { DesignedTask } from "./design.js";
import { type Draw, drawsOf } from "./draws.js";
import { matchFolders } from "./folder-methods.js";
import { makeVector } from "./make-vector.js";
import { capturePairs } from "./pairs.js";
import { candidateLayers, searchersOf, searchLayers } from "./search-layers.js";
import type { Study } from "./study.js";

/** Makes a vector for each task and method, at the given layer or the best one, with its few-shot draws. */
export async function extract(study: Study): Promise<SteeringVector[]> {
  const vectors: SteeringVector[] = [];
  for (const task of study.design.tasks) vectors.push(...(await extractTask(study, task, study.design.settings.seed)));
  return vectors;
}

export async function extractTask(study: Study, task: DesignedTask, seed: number): Promise<SteeringVector[]> {
  const { settings, methods } = study.design;
  const folders = await matchFolders(study, task, seed);
  const searchers = searchersOf(study);
  const layers = searchers.length > 0 ? candidateLayers(study, task, splitTask(task, settings, seed)) : [];
  const captured = new Set([...layers, ...[...folders.values()].map(({ layer }) => layer)]);
  const { splits, activationsAt } = await capturePairs(study, task, seed, [...captured]);

  const searches = await searchLayers(study, task.name, splits.calibration, { seed, layers, searchers, activationsAt });
  const shapedBy = [...splits.extraction, ...(layers.length === 1 ? [] : splits.calibration)];
  const [whole, ...draws] = drawsOf(splits.extraction, seed);

  return settings.methods.map((method) => {
    const folder = folders.get(method);
    const search = searches[settings.layerSearch === "own" ? method : "caa"];
    const layer = folder?.layer ?? search.layer;
    if (search && search.layer !== layer) {
      study.warn(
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
        model: study.model.model,
        fingerprint: study.model.fingerprint,
        seed,
        scale: settings.scale,
        pairs: whole.pairs.length,
        residualNorm: meanResidualNorm(pairs),
        caaNorm: norm(caa(pairs)),
        cosineWithCaa: cosine(values, caa(pairs)),
        layerSearch: search?.layer === layer ? search.curve : undefined,
        itemKeys: shapedBy.map(itemKey),
      },
    };
  });
}

function keepPairs({ positive, negative }: Activations, { pairs }: Draw): Activations {
  return { positive: pairs.map((place) => positive[place]), negative: pairs.map((place) => negative[place]) };
}
