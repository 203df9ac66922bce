import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { concatenated } from "../base/algebra.js";
import { FaithSteerError } from "../base/errors.js";
import { stamp } from "../base/format.js";
import { requireNotInput, safeName } from "../base/paths.js";
import { type Files, finishPublishing, publish } from "../base/publish.js";
import { allValues, mapValues } from "../base/records.js";
import { toJson } from "../base/write-whole.js";
import type { Context } from "../protocol/context.js";
import { seedsOf } from "../protocol/context.js";
import { type DesignedTask, inputFiles } from "../protocol/design.js";
import { searchLayers } from "../protocol/fit.js";
import { encodeTensors } from "../vectors/files/safetensors.js";
import {
  describeSplit,
  digestTokens,
  MANIFEST_FILE,
  type Manifest,
  type ManifestEntry,
  readManifest,
} from "../vectors/manifest.js";
import type { Study } from "./study.js";

/** Writes all that a method sees, for each task and seed: the splits, the draws, and `h+` and `h-` at the layer. */
export async function exportActivations(study: Study, to: string): Promise<Manifest> {
  study.applyPreset();
  const { settings, tasks } = study.design;
  const { model, precision, fingerprint, width } = study.model;
  const wanted = seedsOf(settings).flatMap((seed) => tasks.map((task) => ({ task, seed })));
  const earlier = await earlierExport(to);
  const kept = (earlier?.tasks ?? []).filter(
    (entry) => !wanted.some(({ task, seed }) => task.name === entry.task && seed === entry.seed),
  );
  if (earlier && kept.length > 0 && earlier.fingerprint !== fingerprint) {
    throw new FaithSteerError(
      `--to: ${to} holds an export from other weights (${earlier.model}, ${earlier.precision}). Give another folder.`,
    );
  }
  const exported = await study.perform((context) =>
    Promise.all(wanted.map(({ task, seed }) => exportTask(context, task, seed))),
  );
  const manifest: Manifest = { model, precision, fingerprint, width, tasks: [...kept] };
  const files: Files = new Map();
  for (const [index, { task, seed }] of wanted.entries()) {
    const former = earlier?.tasks.find((entry) => entry.task === task.name && entry.seed === seed);
    const isFirst = ![...manifest.tasks, ...(earlier?.tasks ?? [])].some((entry) => entry.task === task.name);
    const folder = former?.folder ?? safeName(task.name) + (isFirst ? "" : `.seed-${seed}`);
    const entry = { ...exported[index].entry, folder };
    if (former && !(isDeepStrictEqual(former, entry) && earlier?.fingerprint === fingerprint)) {
      study.warn(`${join(to, folder)}: replaces an export of ${task.name} from other pairs, weights or another layer.`);
    }
    manifest.tasks.push(entry);
    for (const [name, content] of Object.entries(exported[index].contents)) files.set(join(folder, name), content);
  }
  files.set(MANIFEST_FILE, toJson({ ...stamp("export"), ...manifest }));
  requireNotInput(
    "--to",
    [...files.keys()].map((name) => join(to, name)),
    inputFiles(study.design),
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
): Promise<{ entry: Omit<ManifestEntry, "folder">; contents: Record<string, string | Buffer> }> {
  const [readout] = task.readouts;
  const { pairs, found } = await searchLayers(context, task, seed, ["caa"]);
  const { layer } = found.caa;
  const { positive, negative } = pairs.activationsAt(layer);
  const metadata = { faithsteer: JSON.stringify({ ...stamp("export"), task: task.name, seed, layer }) };
  const { extraction, calibration, test } = readout.splits(seed);
  const splits = { extraction, calibration, test };
  const lines = await allValues(
    mapValues(splits, async (_, split) =>
      jsonLines(await readout.exportRows(context, seed, split as keyof typeof splits)),
    ),
  );
  return {
    entry: {
      ...{ task: task.name, seed, layer },
      splits: mapValues(splits, (items) => describeSplit(items.map(readout.identify))) as ManifestEntry["splits"],
      tokens: digestTokens(await readout.pairPrompts(context, seed)),
    },
    contents: {
      "activations.safetensors": encodeTensors(
        { metadata, tensors: { positive: concatenated(positive), negative: concatenated(negative) } },
        positive.length,
      ),
      "draws.jsonl": jsonLines(pairs.draws),
      ...Object.fromEntries(Object.entries(lines).map(([name, text]) => [`${name}.jsonl`, text])),
    },
  };
}

function jsonLines(rows: object[]): string {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join("");
}
