import { join } from "node:path";
import type { WeightChange } from "../../proto/bakeable.js";
import { addScaled, norm } from "../base/algebra.js";
import { requireKnown } from "../base/check-input.js";
import { FaithSteerError, SettingError } from "../base/errors.js";
import { getOrAdd, unique } from "../base/records.js";
import type { Subject } from "../evidence/evidence.js";
import type { Result } from "../evidence/result.js";
import type { Intervention } from "../interventions/intervention.js";
import { steer } from "../interventions/intervention.js";
import type { RunRecord } from "../record/run-record.js";
import { loadRun } from "../record/run-record.js";
import { folderOf, judgedFile, unjudgedVectors } from "../study/check-folder.js";
import { loadVector } from "../vectors/files/vector-file.js";
import { splitByLayer } from "../vectors/layers.js";
import { hashOf, type Positions } from "../vectors/steering-vector.js";
import { decideRun } from "../verdict/decision.js";

export interface RowChoice {
  task?: string;
  method?: string;
}

/** One judged row of a run, with exactly what it did to the model. */
export interface Shipment {
  folder: string;
  record: RunRecord;
  result: Result;
  intervention: Intervention;
  /** Its vectors' files, from the run folder. */
  files: string[];
}

export async function openShipment(path: string, choice: RowChoice = {}): Promise<Shipment> {
  const record = await loadRun(path);
  const folder = folderOf(path);
  if (folder === undefined) throw new FaithSteerError(`${path}: give the run's folder, which has its vectors.`);
  const result = chooseRow(record, choice);
  const { changed } = await unjudgedVectors(path, record);
  const rows = (result.combined ?? [result]) as Subject[];
  const files = rows.map((row) => `${judgedFile(record, row)}`);
  const parts: Intervention[] = [];
  for (const [index, row] of rows.entries()) {
    const file = join(folder, files[index]);
    const vector = await loadVector(file);
    if (changed.includes(file) || (row.vectorHash ?? hashOf(vector)) !== hashOf(vector))
      throw new FaithSteerError(`${file}: not the vector that was judged. Run again to judge it.`);
    const { operation, everywhere, keepNorm } = row;
    parts.push(steer({ ...vector, operation, everywhere, keepNorm }, row.alpha as number, row.positions as Positions));
  }
  return { folder, record, result, files, intervention: { ...parts[0], edits: parts.flatMap(({ edits }) => edits) } };
}

/** By default it is the best of the rows that steer. */
export function chooseRow({ results }: RunRecord, { task, method }: RowChoice): Result {
  const steering = results.filter(({ alpha, combined }) => alpha !== null || combined);
  if (steering.length === 0) throw new FaithSteerError("The run judged no vector, only a prompt or another model.");
  const isOfTask = (row: Result): boolean => task === undefined || [row.task, row.reduces].includes(task);
  const tasksOf = (rows: Result[]): string[] => unique(rows.map((row) => row.reduces ?? row.task));
  if (!steering.some(isOfTask)) requireKnown("task", [`${task}`], tasksOf(steering));
  const own = steering.filter(isOfTask);
  if (method !== undefined) requireKnown("method", [method], unique(own.map((row) => row.method)));
  const rows = own.filter((row) => method === undefined || row.method === method);
  if (tasksOf(rows).length > 1)
    throw new SettingError("task", `the run has several tasks, so name one of ${tasksOf(rows).join(", ")}`);
  // Rows that raise and lower one behaviour compete here.
  const best = decideRun(rows.map((row) => ({ ...row, task: rows[0].task })));
  return rows.find((row) => row.method === best.method) as Result;
}

/** For an intervention that has no obstacles. Vectors that are added at one block share its bias. */
export function weightChangeOf({ edits }: Intervention, width: number): WeightChange {
  const biases: WeightChange["biases"] = new Map();
  const [{ operation, values }] = edits;
  if (operation === "ablate") {
    const length = norm(values);
    return { biases, direction: values.map((value) => value / length) };
  }
  for (const edit of edits) {
    for (const part of splitByLayer(edit)) {
      const bias = getOrAdd(biases, part.layer, () => new Float32Array(width));
      addScaled(bias, edit.alpha, part.values);
    }
  }
  return { biases };
}
