import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { isSameFile, safeName } from "../base/paths.js";
import { isSameUse } from "../protocol/as-asked.js";
import { calibratedFile, encodeVector, sourceOf } from "../vectors/files/vector-file.js";
import type { SteeringVector } from "../vectors/steering-vector.js";

export interface PlacedVector {
  /** From the run folder. */
  file: string;
  sha256: string;
  /** Absent where the folder has it already. */
  content?: Buffer;
}

export function usualFile(
  { task, method, extraction }: Pick<SteeringVector, "task" | "method"> & { extraction?: { seed: number } },
  seeds: number,
): string {
  return `vectors/${safeName(task)}/${safeName(method)}${seeds > 1 && extraction ? `.seed-${extraction.seed}` : ""}.safetensors`;
}

/** Each vector's file in a run folder. One that was loaded from there is never replaced: a changed one goes beside it. */
export function placeVectors(folder: string, vectors: SteeringVector[], seeds: number): PlacedVector[] {
  const inputs = vectors.flatMap((vector) => sourceOf(vector)?.named ?? []);
  const isInput = (file: string): boolean => inputs.some((input) => isSameFile(input, join(folder, file)));
  const factsOf = ({ values: _, fewShot: __, ...facts }: SteeringVector): unknown => JSON.parse(JSON.stringify(facts));

  return vectors.map((vector) => {
    const usual = usualFile(vector, seeds);
    const source = sourceOf(vector);
    const isFromHere = source !== undefined && isSameFile(dirname(source.file), join(folder, dirname(usual)));
    if (isFromHere && isDeepStrictEqual(factsOf(vector), factsOf(source.vector))) {
      return { file: `${dirname(usual)}/${basename(source.file)}`, sha256: hash("sha256", readFileSync(source.file)) };
    }
    const isCalibrated =
      isSameUse(vector, source?.vector ?? vector) &&
      vector.calibration !== source?.vector.calibration &&
      vector.calibration?.alpha === vector.alpha;
    const atAlpha = (file: string): string => file.replace(/\.safetensors$/, `.alpha${vector.alpha}$&`);
    const isTaken = isInput(usual) || (isFromHere && basename(source.file).startsWith(basename(usual, "safetensors")));
    let file = isTaken ? (isCalibrated ? calibratedFile : atAlpha)(usual) : usual;
    while (isInput(file)) file = atAlpha(file);
    const content = encodeVector(vector, isTaken && isCalibrated ? source?.sha256 : undefined);
    return { file, sha256: hash("sha256", content), content };
  });
}
