import { basename, resolve } from "node:path";
import { Errors } from "@oclif/core";
import { FaithSteerError, quoted } from "../client/entry/base.js";
import {
  EVERY_TASK,
  loadMethod,
  loadVector,
  type MethodFolder,
  methodName,
  type SteeringVector,
  type VectorChoice,
} from "../client/entry/model.js";
import type { RunFlags } from "./flags.js";
import { ownTaskNames } from "./study-inputs.js";

export async function loadVectors(flags: RunFlags): Promise<SteeringVector[] | undefined> {
  if (!flags.vector) return undefined;
  const vectors = await Promise.all(flags.vector.map((path) => loadVector(path, choiceFrom(flags))));
  const names = ownTaskNames(flags);
  if (!names) return vectors;
  // Among several tasks, a vector that was made for none of them is judged on each.
  const taskOf = ({ task }: SteeringVector): string =>
    names.length === 1 ? names[0] : names.includes(task) ? task : EVERY_TASK;
  return vectors.map((loaded) => ({ ...loaded, task: taskOf(loaded) }));
}

/** For the commands that work on given vectors only. */
export async function loadRequiredVectors(flags: RunFlags): Promise<SteeringVector[]> {
  const vectors = await loadVectors(flags);
  if (vectors) return vectors;
  throw new Errors.CLIError("Missing required flag vector");
}

export function choiceFrom({ layer, layers, tensor, row }: Pick<RunFlags, keyof VectorChoice>): VectorChoice {
  if (layers === undefined) return { layer, tensor, row };
  const ends = /^(\d+)[-–](\d+)$/.exec(layers);
  if (ends && Number(ends[1]) <= Number(ends[2])) return { layers: [Number(ends[1]), Number(ends[2])], tensor, row };
  throw new FaithSteerError(`--layers: must be FIRST-LAST, such as 10-20, got ${quoted(layers)}`);
}

/** Each method takes its folder's name. */
export async function loadMethodFolders(flags: RunFlags): Promise<Record<string, MethodFolder> | undefined> {
  if (!flags["method-folder"]) return undefined;
  const methods = new Map<string, MethodFolder>();
  for (const path of flags["method-folder"]) {
    const name = methodName(basename(resolve(path)));
    if (methods.has(name))
      throw new FaithSteerError(`--method-folder: the names must differ, got ${quoted(name)} twice`);
    methods.set(name, await loadMethod(path));
  }
  return Object.fromEntries(methods);
}
