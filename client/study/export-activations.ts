import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { FaithSteerError } from "../base/errors.js";
import { stamp } from "../base/format.js";
import { range } from "../base/numbers.js";
import { requireNotInput, safeName } from "../base/paths.js";
import { type Files, finishPublishing, publish } from "../base/publish.js";
import { toJson } from "../base/write-whole.js";
import type { Item } from "../data/item.js";
import type { Context } from "../protocol/context.js";
import { type DesignedTask, inputFiles } from "../protocol/design.js";
import { capturePairs, pairTrial } from "../protocol/pairs.js";
import { plan } from "../protocol/plan.js";
import { candidateLayers, searchLayers } from "../protocol/search-layers.js";
import { splitTask } from "../protocol/splits.js";
import { drawsOf } from "../vectors/draws.js";
import { encodeTensors } from "../vectors/files/safetensors.js";
import {
  describeSplit,
  digestTokens,
  MANIFEST_FILE,
  type Manifest,
  type ManifestEntry,
  readManifest,
} from "../vectors/manifest.js";
import { cleanPrompt } from "../wordings/stressors.js";
import { CLEAN } from "../wordings/wording.js";
import type { Study } from "./study.js";

/** Writes all that a method sees, for each task and seed: the splits, the draws, and `h+` and `h-` at the layer. */
export async function exportActivations(study: Study, to: string): Promise<Manifest> {
  const context = study.contextFor({});
  const { settings, tasks } = context.design;
  const { model, precision, fingerprint, width } = context.model;
  const wanted = range(settings.seeds, settings.seed).flatMap((seed) => tasks.map((task) => ({ task, seed })));
  const earlier = await earlierExport(to);
  const kept = (earlier?.tasks ?? []).filter(
    (entry) => !wanted.some(({ task, seed }) => task.name === entry.task && seed === entry.seed),
  );
  if (earlier && kept.length > 0 && earlier.fingerprint !== fingerprint) {
    throw new FaithSteerError(
      `--to: ${to} holds an export from other weights (${earlier.model}, ${earlier.precision}). Give another folder.`,
    );
  }
  study.progress.expect(await plan(context, { until: "extract" }));
  const manifest: Manifest = { model, precision, fingerprint, width, tasks: [...kept] };
  const files: Files = new Map();
  for (const { task, seed } of wanted) {
    const former = earlier?.tasks.find((entry) => entry.task === task.name && entry.seed === seed);
    const isFirst = ![...manifest.tasks, ...(earlier?.tasks ?? [])].some((entry) => entry.task === task.name);
    const folder = former?.folder ?? safeName(task.name) + (isFirst ? "" : `.seed-${seed}`);
    const { entry, contents } = await exportTask(context, task, seed, folder);
    if (former && !(isDeepStrictEqual(former, entry) && earlier?.fingerprint === fingerprint)) {
      context.warn(
        `${join(to, folder)}: replaces an export of ${task.name} from other pairs, weights or another layer.`,
      );
    }
    manifest.tasks.push(entry);
    for (const [name, content] of Object.entries(contents)) files.set(join(folder, name), content);
  }
  files.set(MANIFEST_FILE, toJson({ ...stamp("export"), ...manifest }));
  requireNotInput(
    "--to",
    [...files.keys()].map((name) => join(to, name)),
    inputFiles(context.design),
  );
  publish(to, MANIFEST_FILE, files);
  return manifest;
}

async function earlierExport(folder: string): Promise<Manifest | undefined> {
  finishPublishing(folder, MANIFEST_FILE);
  return existsSync(join(folder, MANIFEST_FILE)) ? readManifest(folder) : undefined;
}

async function exportTask(
  context: Context,
  task: DesignedTask,
  seed: number,
  folder: string,
): Promise<{ entry: ManifestEntry; contents: Record<string, string | Buffer> }> {
  const splits = splitTask(task, context.design.settings, seed);
  const { extraction, calibration, test } = splits;
  const layers = candidateLayers(context, task, splits);
  const pairs = pairTrial(context.design, task, seed, layers);
  const activationsAt = await capturePairs(context, pairs);
  const { layer } = (await searchLayers(context, { task, seed, layers, searchers: ["caa"] }, activationsAt)).caa;

  const { positive, negative } = activationsAt(layer);
  const metadata = { faithsteer: JSON.stringify({ ...stamp("export"), task: task.name, seed, layer }) };
  const tensors = { positive: stack(positive), negative: stack(negative) };
  return {
    entry: {
      task: task.name,
      seed,
      folder,
      layer,
      splits: {
        extraction: describeSplit(extraction),
        calibration: describeSplit(calibration),
        test: describeSplit(test),
      },
      tokens: digestTokens(await context.runner.prompts(pairs)),
    },
    contents: {
      "activations.safetensors": encodeTensors({ metadata, tensors }, positive.length),
      "draws.jsonl": jsonLines(drawsOf(extraction, seed)),
      "extraction.jsonl": await splitLines(context, extraction),
      "calibration.jsonl": await splitLines(context, calibration),
      "test.jsonl": await splitLines(context, test),
    },
  };
}

async function splitLines({ runner }: Context, items: Item[]): Promise<string> {
  const prompts = await runner.prompts({ items, wording: CLEAN });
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
