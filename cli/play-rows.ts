// What `play` offers, from a run or from vector files, and the model that they are for.

import { existsSync } from "node:fs";
import { dirname, join, parse } from "node:path";
import { FaithSteerError } from "../client/entry/base.js";
import type { PlayRow } from "../client/entry/play.js";
import { CONFIG_FILE, folderOf, judgedFile, loadRun, type Result, type RunRecord } from "../client/entry/report.js";
import { loadServedVectors, type ServedVector } from "../gateway/index.js";
import { movePath } from "./config/paths.js";
import { readConfig } from "./config/read-config.js";
import { commandLine } from "./flag-values.js";
import { engineFlags, type ModelFlags } from "./model-flags.js";

/** A run's vectors, with that of its decision first. */
export async function vectorsOfRun(path: string): Promise<ServedVector[]> {
  const run = await loadRun(path);
  const isDecided = ({ task, method }: Result): number =>
    Number(task === run.decision.task && method === run.decision.method);
  const files = run.results
    .toSorted((a, b) => isDecided(b) - isDecided(a))
    .flatMap((result) => (result.alpha !== null && judgedFile(run, result)) || []);
  if (files.length === 0)
    throw new FaithSteerError(`${path}: has no vector to play with, since it judged only prompts or other models.`);
  const isOneTask = new Set(files.map(dirname)).size === 1;
  const nameOf = (file: string): string => (isOneTask ? "" : `${parse(dirname(file)).base}.`) + parse(file).name;
  return loadServedVectors(files.map((file) => `${nameOf(file)}=${join(folderOf(path) ?? dirname(path), file)}`));
}

/** A run keeps its vectors at vectors/TASK/METHOD.safetensors. */
export function runFolderOf({ file }: ServedVector): string {
  return join(file, "../../..");
}

function configOf(served: ServedVector): string | undefined {
  const path = join(runFolderOf(served), CONFIG_FILE);
  return served.judged && existsSync(path) ? path : undefined;
}

/** The flags, with the model that the vector was judged on unless they name one. */
export function withModelOf(served: ServedVector, flags: ModelFlags): ModelFlags {
  if ((flags.model ?? flags.server) !== undefined) return flags;
  const path = configOf(served);
  const config: Record<string, unknown> = path ? readConfig(path) : {};
  // A lab's model may be too large for this machine, and a file must not decide where the user's token is sent.
  if (config.server !== undefined) {
    throw new FaithSteerError(
      `This run used a server. Give --server ${config.server} to use it again, or --model ${config.model ?? "M"} to start the model here.`,
    );
  }
  const { model, revision, precision } = served.judged?.run.model ?? {};
  const { extraction, calibratedOn } = served.vector;
  const recorded = revision ? `${model}@${revision}` : (model ?? (extraction ?? calibratedOn)?.model);
  const named = path && config.model ? movePath("model", `${config.model}`, dirname(path), ".") : recorded;
  const converted = /gguf/i.test(`${named}`)
    ? undefined
    : engineFlags.precision.options?.find((one) => one === precision);
  return { ...flags, model: named, precision: flags.precision ?? (converted as ModelFlags["precision"]) };
}

/** A row for each vector and, in a run, for each row in which its vectors act together. */
export function rowsOf(vectors: ServedVector[], { server, model }: ModelFlags): PlayRow[] {
  const isOneTask = new Set(vectors.map(({ judged }) => judged?.result.task)).size === 1;
  const labelOf = ({ task, method }: Result): string => (isOneTask ? method : `${task}: ${method}`);
  const where = server ? ["--server", server] : model ? ["--model", model] : [];
  const commandFor = (served: ServedVector, flags: string[]): string => {
    const config = configOf(served);
    const study = config ? ["--config", config, ...(server ? where : [])] : [...where, "--trait", "TRAIT"];
    return commandLine(["run", ...study, ...flags]);
  };
  const single = vectors.map((served): PlayRow => {
    const { name, file, vector, judged } = served;
    // The run's own settings would otherwise make more rows of this one vector.
    const { combine, operation } = judged?.run.settings ?? {};
    const alone = [
      ...(combine ? ["--no-combine"] : []),
      ...(operation ? ["--operation", vector.operation ?? "add"] : []),
    ];
    const command = commandFor(served, ["--vector", file, ...alone]);
    return { label: judged ? labelOf(judged.result) : name, models: [name], vector, judged, command };
  });
  const run = vectors[0].judged?.run as RunRecord;
  const together = (run?.results ?? []).flatMap((result): PlayRow[] => {
    const parts = (result.combined ?? []).map(({ task, method }) =>
      vectors.find(({ judged, vector }) => judged?.run === run && vector.task === task && vector.method === method),
    );
    if (parts.length === 0 || !parts.every((part) => part !== undefined)) return [];
    const models = parts.map(({ name }, index) => `${name}@${result.combined?.[index].alpha}`);
    const [{ vector }] = parts;
    return [{ label: labelOf(result), models, vector, judged: { result, run }, command: commandFor(parts[0], []) }];
  });
  return [...single, ...together];
}
