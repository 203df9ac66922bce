import { drawItems } from "../data/draw.js";
import { type Item, itemKey, nameItem } from "../data/item.js";
import { LETTERS } from "../data/question.js";
import { type Splits, splitTask } from "../data/splits.js";
import { FaithSteerError } from "../errors.js";
import { type Activations, caa, meanResidualNorm } from "../methods/methods.js";
import { range } from "../numbers.js";
import { mapValues } from "../records.js";
import type { Prompt } from "../scoring/prompts.js";
import type { SteeringVector } from "../steering-vector.js";
import { cleanPrompt, FEW_SHOT } from "../stressors.js";
import { cosine, norm } from "../vectors.js";
import type { DesignedTask } from "./design.js";
import { makeVector } from "./make-vector.js";
import { phaseName } from "./phase-name.js";
import { candidateLayers, searchLayers } from "./search-layers.js";
import type { Study } from "./study.js";

export const FEW_SHOT_PERCENTS: Record<string, number> = { "5%": 5, "10%": 10, "15%": 15 };
export const FEW_SHOT_DRAWS = 3;
const FEWEST_PAIRS = 4;

/** Makes a vector for each task and method, at the given layer or the best one, with its few-shot draws. */
export async function extract(study: Study): Promise<SteeringVector[]> {
  const vectors: SteeringVector[] = [];
  for (const task of study.design.tasks) vectors.push(...(await extractTask(study, task, study.design.settings.seed)));
  return vectors;
}

export async function extractTask(study: Study, task: DesignedTask, seed: number): Promise<SteeringVector[]> {
  const { settings, methods } = study.design;
  const splits = splitTask(task, settings, seed);
  const layers = candidateLayers(study, task, splits);
  const prompts = await pairPrompts(study, task, splits);
  study.progress.begin(phaseName(study, task.name, "extraction", seed));
  const residualOf = await study.scorer.capture(prompts, layers);
  const activationsAt = (layer: number): Activations => ({
    positive: prompts.map((prompt) => residualOf(prompt, 0, layer)),
    negative: prompts.map((prompt) => residualOf(prompt, 1, layer)),
  });

  const searchers = settings.layerSearch === "own" ? settings.methods : ["caa"];
  if (layers.length > 1) study.progress.begin(phaseName(study, task.name, "layer search", seed));
  const searches = await searchLayers(study, task.name, splits.calibration, { layers, searchers, activationsAt });
  const shapedBy = [...splits.extraction, ...(layers.length > 1 ? splits.calibration : [])];

  return settings.methods.map((method) => {
    const { layer, curve } = searches[settings.layerSearch === "own" ? method : "caa"];
    const pairs = activationsAt(layer);
    const make = (from: Activations): Float32Array =>
      makeVector(task.name, [method, methods[method]], from, settings.scale);
    const values = make(pairs);
    const draw = (percent: number): Float32Array[] =>
      range(FEW_SHOT_DRAWS).map((index) => make(drawPairs(pairs, splits.extraction, percent, seed, index)));
    return {
      task: task.name,
      method,
      layer,
      values,
      fewShot: settings.stressors.includes(FEW_SHOT) ? mapValues(FEW_SHOT_PERCENTS, draw) : undefined,
      extraction: {
        model: study.model.model,
        fingerprint: study.model.fingerprint,
        seed,
        scale: settings.scale,
        pairs: prompts.length,
        residualNorm: meanResidualNorm(pairs),
        caaNorm: norm(caa(pairs)),
        cosineWithCaa: cosine(values, caa(pairs)),
        layerSearch: curve,
        itemKeys: shapedBy.map(itemKey),
      },
    };
  });
}

/** Each extraction item with two labels: the matching answer's, then the other's. */
export function pairPrompts(study: Study, task: DesignedTask, { extraction }: Splits): Promise<Prompt[]> {
  if (extraction.length === 0) {
    const cause = task.data ? "the test and calibration splits take every item" : "give --data";
    throw new FaithSteerError(`${task.name}: extraction needs 1 or more pairs, got 0: ${cause}`);
  }
  const prompts = extraction.map((item) => {
    if (item.contrast === undefined) {
      throw new FaithSteerError(
        `${nameItem(item)}: with more than two options, extraction needs the non-matching answer`,
      );
    }
    return { ...cleanPrompt(item), labels: [LETTERS[item.target], LETTERS[item.contrast]], name: nameItem(item) };
  });
  return study.tokenizer.tokenize(prompts, 1);
}

function drawPairs(pairs: Activations, items: Item[], percent: number, seed: number, draw: number): Activations {
  const count = Math.max(FEWEST_PAIRS, Math.ceil((percent * items.length) / 100));
  const drawn = new Set(drawItems(items, count, FEW_SHOT, seed, percent, draw));
  const keep = (rows: Float32Array[]): Float32Array[] => rows.filter((_, index) => drawn.has(items[index]));
  return { positive: keep(pairs.positive), negative: keep(pairs.negative) };
}
