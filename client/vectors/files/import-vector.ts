import { parse } from "node:path";
import { FaithSteerError } from "../../base/errors.js";
import { joinLayers } from "../layers.js";
import { METHODS } from "../methods/methods.js";
import { EVERY_TASK, type SteeringVector } from "../steering-vector.js";
import { type Converted, convert } from "./conventions.js";
import { importLowRank } from "./low-rank-file.js";
import { pickDirections, type VectorChoice } from "./pick-directions.js";
import type { TensorFile } from "./tensor-file.js";

/** Another tool's vector, at the length that it was stored with. */
export async function importVector(opened: TensorFile, choice: VectorChoice): Promise<SteeringVector> {
  const { file, sha256, format, modelHint } = opened;
  const edit = importLowRank(opened, choice);
  if (edit) return { task: EVERY_TASK, method: methodNameOf(file, format), ...edit, origin: { file, sha256, format } };
  const converted: Converted = (await convert(opened, choice)) ?? { parts: pickDirections(opened, choice) };
  const { conversion, layerCount } = converted;
  // Some writers fill the layers that they do not steer with zeros.
  const parts = converted.parts.filter(({ values }) => values.some((value) => value !== 0));
  if (parts.length === 0) throw new FaithSteerError(`${file}: the vector is all zeros, so it would steer nothing`);
  const [first] = parts;
  const odd = parts.find(({ values }) => values.length !== first.values.length);
  if (odd) {
    throw new FaithSteerError(
      `${file}: layer ${odd.layer} must have ${first.values.length} values, as layer ${first.layer} has, got ${odd.values.length}`,
    );
  }
  return {
    task: EVERY_TASK,
    method: methodNameOf(file, format),
    ...joinLayers(parts),
    positions: format === "gguf" ? "all" : converted.positions,
    origin: { file, sha256, format, tensor: choice.tensor, row: choice.row, modelHint, conversion, layerCount },
  };
}

/** Never a built-in method's name, which would set it beside the paper's figures for that method. */
export function methodNameOf(file: string, format: string): string {
  const name = methodName(parse(file).name);
  return name in METHODS || name === "distil" ? `${name}-${format}` : name;
}

/** A file's or folder's name, in a form that `--alpha NAME=A` can take. */
export function methodName(text: string): string {
  return text.toLowerCase().replace(/[\s,=]/g, "_");
}
