import { join } from "node:path";
import type { Item } from "../data/item.js";
import { splitTask } from "../data/splits.js";
import { describeSplit, digestTokens, MANIFEST_FILE, type Manifest, type ManifestEntry } from "../exchange/manifest.js";
import { range } from "../numbers.js";
import { stamp } from "../store/format.js";
import { encodeTensors } from "../store/safetensors.js";
import { writeJson, writeWhole } from "../store/write-whole.js";
import { cleanPrompt } from "../stressors.js";
import type { DesignedTask } from "./design.js";
import { drawsOf } from "./draws.js";
import { capturePairs } from "./pairs.js";
import { plan } from "./plan.js";
import { candidateLayers, searchLayers } from "./search-layers.js";
import type { Study } from "./study.js";

/** Writes all that a method sees, for each task and seed: the splits, the draws, and `h+` and `h-` at the layer. */
export async function exportActivations(study: Study, to: string): Promise<Manifest> {
  const { settings, tasks } = study.design;
  study.progress.expect(await plan(study, { until: "extract" }));
  const { model, precision, fingerprint, width } = study.model;
  const manifest: Manifest = { model, precision, fingerprint, width, tasks: [] };
  const files = new Map<string, string | Buffer>();
  for (const seed of range(settings.seeds, settings.seed)) {
    for (const task of tasks) {
      const { entry, contents } = await exportTask(study, task, seed);
      manifest.tasks.push(entry);
      for (const [name, content] of Object.entries(contents)) files.set(join(to, entry.folder, name), content);
    }
  }
  // Only now, so that an interrupted export leaves an earlier one whole.
  for (const [path, content] of files) await writeWhole(path, content);
  await writeJson(join(to, MANIFEST_FILE), { ...stamp("export"), ...manifest });
  return manifest;
}

async function exportTask(
  study: Study,
  task: DesignedTask,
  seed: number,
): Promise<{ entry: ManifestEntry; contents: Record<string, string | Buffer> }> {
  const { settings } = study.design;
  const layers = candidateLayers(study, task, splitTask(task, settings, seed));
  const { splits, prompts, activationsAt } = await capturePairs(study, task, seed, layers);
  const { extraction, calibration, test } = splits;
  const search = { seed, layers, searchers: ["caa"], activationsAt };
  const { layer } = (await searchLayers(study, task.name, calibration, search)).caa;

  const { positive, negative } = activationsAt(layer);
  const metadata = { faithsteer: JSON.stringify({ ...stamp("export"), task: task.name, seed, layer }) };
  const tensors = { positive: stack(positive), negative: stack(negative) };
  const safeName = task.name.replace(/[^\p{L}\p{N}_-]/gu, (other) => `%${other.codePointAt(0)?.toString(16)}`);
  return {
    entry: {
      task: task.name,
      seed,
      folder: seed === settings.seed ? safeName : `${safeName}.seed-${seed}`,
      layer,
      splits: {
        extraction: describeSplit(extraction),
        calibration: describeSplit(calibration),
        test: describeSplit(test),
      },
      tokens: digestTokens(prompts),
    },
    contents: {
      "activations.safetensors": encodeTensors({ metadata, tensors }, positive.length),
      "draws.jsonl": jsonLines(drawsOf(extraction, seed)),
      "extraction.jsonl": await splitLines(study, extraction),
      "calibration.jsonl": await splitLines(study, calibration),
      "test.jsonl": await splitLines(study, test),
    },
  };
}

async function splitLines(study: Study, items: Item[]): Promise<string> {
  const prompts = await study.prompts(items);
  return jsonLines(
    items.map((item, index) => {
      const { file, row, target, contrast = null } = item;
      const { text, labels, tokenized } = prompts[index];
      return { file, row, question: cleanPrompt(item).user, labels, target, contrast, text, ...tokenized };
    }),
  );
}

function jsonLines(rows: object[]): string {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join("");
}

function stack(rows: Float32Array[]): Float32Array {
  const matrix = new Float32Array(rows.length * rows[0].length);
  for (const [index, row] of rows.entries()) matrix.set(row, index * row.length);
  return matrix;
}
