import { join } from "node:path";
import { FaithSteerError } from "../base/errors.js";
import type { Settings } from "../settings/settings.js";
import { FEW_SHOT, FEW_SHOT_DRAWS, WHOLE_DRAW } from "../vectors/draws.js";
import { describeSplit, digestTokens } from "../vectors/manifest.js";
import type { FolderEntry, MethodFolder } from "../vectors/method-folder.js";
import type { Context } from "./context.js";
import type { DesignedTask } from "./design.js";

const SAME_FLAGS = "Give `export activations` and this command the same data flags.";

/** A folder's vectors for a task and seed, if they were made from this run's pairs. It needs no model. */
export function entryFor(
  { path, entries }: MethodFolder,
  task: DesignedTask,
  seed: number,
  settings: Settings,
): { entry: FolderEntry; warnings: string[] } {
  const entry = entries.find((candidate) => candidate.task === task.name && candidate.seed === seed);
  if (!entry) {
    const held = entries.map((other) => `${other.task} with seed ${other.seed}`).join(", ");
    throw new FaithSteerError(`${path}: was made for ${held}, not ${task.name} with seed ${seed}. ${SAME_FLAGS}`);
  }
  if (settings.layer !== undefined && settings.layer !== entry.layer) {
    throw new FaithSteerError(
      `${path}: was made for layer ${entry.layer} of ${task.name}, got layer ${settings.layer}`,
    );
  }
  const [readout] = task.readouts;
  const splits = readout.splits(seed);
  const warnings = (["extraction", "calibration", "test"] as const).flatMap((name) => {
    const [then, now] = [entry.splits[name], describeSplit(splits[name].map(readout.identify))];
    if (then.digest === now.digest) return [];
    const problem = `${path}: was made for another ${name} split of ${task.name} (${then.items} items, and ${now.items} here)`;
    if (name === "extraction") throw new FaithSteerError(`${problem}. ${SAME_FLAGS}`);
    return [`${problem}.`];
  });
  const needed = [WHOLE_DRAW, ...(settings.stressors.includes(FEW_SHOT) ? FEW_SHOT_DRAWS.map(({ name }) => name) : [])];
  const missing = needed.filter((name) => !entry.vectors[name]);
  if (missing.length > 0) {
    const hint = missing.includes(WHOLE_DRAW) ? "" : ", or leave few-shot out of --stressors";
    throw new FaithSteerError(
      `${join(path, entry.folder)}: has no vector for ${missing.join(", ")}. Add each as .safetensors, .npy or .pt${hint}.`,
    );
  }
  return { entry, warnings };
}

/** Each folder's vectors for a task and seed, by method, once they are known to be for this model and these prompts. */
export async function matchFolders(
  context: Context,
  task: DesignedTask,
  seed: number,
): Promise<Map<string, FolderEntry>> {
  const { settings, folders } = context.design;
  const { model, precision, fingerprint, width } = context.model.info;
  const matched = new Map<string, FolderEntry>();
  for (const [method, folder] of Object.entries(folders)) {
    const { path, manifest } = folder;
    const { entry } = entryFor(folder, task, seed, settings);
    if (manifest.fingerprint !== fingerprint) {
      const change = `${path}: was made for ${manifest.model} (${manifest.precision}, ${manifest.fingerprint.slice(0, 8)}), not ${model} (${precision}, ${fingerprint.slice(0, 8)})`;
      if (manifest.model !== model || manifest.width !== width) throw new FaithSteerError(change);
      context.warn(`${change}, so it saw other activations than the other methods do.`);
    }
    const [readout] = task.readouts;
    // In a dry run, pairs that the model writes are only stand-ins.
    if (
      !(context.isDryRun && readout.isSlow) &&
      entry.tokens !== digestTokens(await readout.pairPrompts(context, seed))
    ) {
      throw new FaithSteerError(`${path}: was made from other prompts for ${task.name}: the template has changed`);
    }
    matched.set(method, entry);
  }
  return matched;
}
