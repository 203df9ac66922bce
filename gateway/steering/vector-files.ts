// Loads and checks the served vectors. This is the gateway's only use of the client's vector files and runs.

import { existsSync } from "node:fs";
import { join, parse } from "node:path";
import { FaithSteerError, norm } from "../../client/entry/base.js";
import type { Edit } from "../../client/entry/model.js";
import {
  definitionOf,
  hashOf,
  toWire as interventionsToWire,
  loadVector,
  nameAction,
  type SteeringVector,
} from "../../client/entry/model.js";
import type { RunRecord } from "../../client/entry/report.js";
import { loadRun, type Result } from "../../client/entry/report.js";
import { judgedName, misfits } from "../../client/entry/study.js";
import type { GenerateRequest } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { ModelInfo } from "../upstream.js";

export const BASE = "base";

export type Positions = "response" | "all";
export type WireSteering = Pick<GenerateRequest, "steering" | "vectors">;

export interface ServedVector {
  name: string;
  file: string;
  vector: SteeringVector;
  /** The positions at which it was judged. */
  positions: Positions;
  /** Its result in the run whose folder holds the file. */
  judged?: { result: Result; run: RunRecord };
}

/** A served vector at one strength. */
export interface Dose extends ServedVector {
  alpha: number;
}

/** Each entry is FILE or NAME=FILE. This needs no model, so a wrong file is refused before the slow loading. */
export async function loadServedVectors(entries: string[] = []): Promise<ServedVector[]> {
  const all: ServedVector[] = [];
  const runs = new Map<string, RunRecord | undefined>();
  for (const entry of entries) {
    const [, given, file = entry] = (!existsSync(entry) && /^([^=/\\]+)=(.+)$/s.exec(entry)) || [];
    const name = given ?? parse(file).name;
    const vector = await loadVector(file).catch((error) => adviseJudging(file, error));
    const twin = all.find((other) => other.name === name);
    if (twin || name === BASE || /[@:]/.test(name)) {
      const problem = twin ? `is also that of ${twin.file}` : `must not be "${BASE}" or hold @ or :`;
      throw new FaithSteerError(`${file}: its name, "${name}", ${problem}. Give it another with --vector NAME=FILE.`);
    }
    // A run keeps its vectors at vectors/TASK/METHOD.safetensors.
    const results = join(file, "../../../results.json");
    if (!runs.has(results)) runs.set(results, await loadRun(results).catch(() => undefined));
    all.push({
      name,
      file,
      vector,
      positions: vector.positions ?? definitionOf(vector).positions,
      judged: findResult(runs.get(results), vector),
    });
  }
  return all;
}

/** Only `run` has the flags that pick a vector out of another tool's file. */
function adviseJudging(file: string, error: Error): never {
  if (!existsSync(file)) throw error;
  const advice = "To serve another tool's file, judge it with \"faithsteer run --vector\", and serve the run's copy.";
  throw new FaithSteerError(`${error.message}\n${advice}`);
}

function findResult(run: RunRecord | undefined, vector: SteeringVector): ServedVector["judged"] {
  const result = [...(run?.results ?? []), ...(run?.repeats ?? [])].find(
    (one) =>
      (one.reduces ?? one.task) === vector.task &&
      nameAction(one) === nameAction(vector) &&
      (["method", "layer", "alpha", "positions", "systemPrompt"] as const).every(
        (fact) => one[fact] === vector[fact],
      ) &&
      one.when?.threshold === vector.when?.threshold &&
      run?.settings.system === vector.system &&
      // Release 0.1.0 recorded no hash.
      (one.vectorHash ? one.vectorHash === hashOf(vector) : one.norm === norm(vector.values)),
  );
  return run && result && { result, run };
}

/** Refuses a vector that was made for another model, and lists what its users should know. */
export function checkServedVector({ name, file, vector, positions, judged }: ServedVector, info: ModelInfo): string[] {
  const made = vector.extraction ?? vector.calibratedOn;
  const isExact = made?.fingerprint === info.fingerprint;
  // A Hub id names one model at any precision. A file's or folder's name says nothing of the weights.
  if (made && !isExact && !(info.revision && made.model === info.model)) {
    throw new FaithSteerError(
      `${file}: was made for ${made.model}, whose fingerprint is not that of the served ${info.model} in ` +
        `${info.precision}. Serve the model and precision that it was judged on, or judge it on this one.`,
    );
  }
  misfits(info, { ...vector, task: "*", method: file }, positions);
  const { alpha } = vector;
  const warnings = [
    vector.origin?.conversion && `is converted. ${vector.origin.conversion}`,
    !made && `does not record its model, so only its shape was checked against ${info.model}.`,
    made && !isExact && `was judged on another precision or revision of ${info.model}.`,
    judged?.run.settings.template &&
      "was judged with the run's prompt template, which its callers must apply themselves.",
    alpha === undefined && `has no α*, so a request must give a strength, as in ${name}@1.`,
    alpha === 0 &&
      definitionOf(vector).isIdleAtZero &&
      "has an α* of 0, so without a strength it is the unsteered model.",
  ];
  return warnings.flatMap((warning) => (warning ? `${name} ${warning}` : []));
}

/** What the list of models says that a vector does. The texts of its system prompts are not for its callers. */
export function describeVector({ vector }: ServedVector): object {
  const { task, method, layer, layers = [layer], operation = "add", everywhere = false, keepNorm = false } = vector;
  return {
    ...{ task: judgedName({ ...vector, task }), method, layers, operation, everywhere, keep_norm: keepNorm },
    rank: vector.lowRank?.rank ?? null,
    conditional: vector.when !== undefined,
    adds_system_prompt: (vector.system ?? vector.systemPrompt) !== undefined,
  };
}

/** The edits act in the order given. */
export function toWire(edits: Edit[], { layerCount }: ModelInfo): WireSteering {
  const { steerings, vectors } = interventionsToWire([{ edits }], layerCount);
  return { vectors, steering: steerings[0] };
}
