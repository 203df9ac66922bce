import { parse } from "node:path";
import { FaithSteerError } from "../../base/errors.js";
import { joinLayers } from "../layers.js";
import { METHODS } from "../methods/methods.js";
import { EVERY_TASK, type SteeringVector } from "../steering-vector.js";
import { pickDirections, type VectorChoice } from "./pick-directions.js";
import type { TensorFile } from "./tensor-file.js";

/** Another tool's vector, at the length that it was stored with. */
export function importVector(opened: TensorFile, choice: VectorChoice): SteeringVector {
  const { file, sha256, format, modelHint } = opened;
  // Some writers fill the layers that they do not steer with zeros.
  const parts = pickDirections(opened, choice).filter(({ values }) => values.some((value) => value !== 0));
  if (parts.length === 0) throw new FaithSteerError(`${file}: the vector is all zeros, so it would steer nothing`);
  const [first] = parts;
  const odd = parts.find(({ values }) => values.length !== first.values.length);
  if (odd) {
    throw new FaithSteerError(
      `${file}: layer ${odd.layer} must have ${first.values.length} values, as layer ${first.layer} has, got ${odd.values.length}`,
    );
  }
  const name = methodName(parse(file).name);
  return {
    task: EVERY_TASK,
    // A built-in method's name would set it beside the paper's figures for that method.
    method: name in METHODS ? `${name}-${format}` : name,
    ...joinLayers(parts),
    positions: format === "gguf" ? "all" : undefined,
    origin: { file, sha256, format, tensor: choice.tensor, row: choice.row, modelHint },
  };
}

/** A file's or folder's name, in a form that `--alpha NAME=A` can take. */
export function methodName(text: string): string {
  return text.toLowerCase().replace(/[\s,=]/g, "_");
}
