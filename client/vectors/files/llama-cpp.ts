import { FaithSteerError } from "../../base/errors.js";
import { stamp } from "../../base/format.js";
import { writeWhole } from "../../base/write-whole.js";
import { layersOf, splitByLayer } from "../layers.js";
import { nameAction } from "../operations.js";
import { modelOf, type SteeringVector } from "../steering-vector.js";
import { encodeControlVector } from "./gguf.js";

/** Writes a control vector in the vector's own units, and gives llama.cpp's arguments for α* and their caveats. */
export async function saveControlVector(
  path: string,
  vector: SteeringVector,
): Promise<{ flags: string[]; warnings: string[] }> {
  const { task, method, alpha, positions } = vector;
  const layers = layersOf(vector);
  if (nameAction(vector)) {
    throw new FaithSteerError(
      `${method}: a control vector can only be added, got "${nameAction(vector)}". Export it as .safetensors, and serve that with FaithSteer.`,
    );
  }
  if (vector.when || vector.systemPrompt !== undefined) {
    const what = vector.when ? "only where its condition fires" : "together with a system prompt";
    throw new FaithSteerError(
      `${method}: it was judged ${what}, which a control vector cannot hold. Export it as .safetensors, and serve that with FaithSteer.`,
    );
  }
  if (vector.origin?.layerCount && !vector.calibratedOn) {
    throw new FaithSteerError(
      `${method}: only a model can confirm that row 0 is the embedding. Judge it first, or give --row.`,
    );
  }
  if (layers[0] === 0) {
    const mend = layers.length > 1 ? `Judge and export it with --layers ${layers[1]}-${layers.at(-1)}.` : "";
    throw new FaithSteerError(`${method}: llama.cpp steers layers from 1 up, got layer 0. ${mend}`.trimEnd());
  }
  if (alpha === undefined) throw new FaithSteerError(`${method}: the vector has no α. Calibrate it, or give --alpha.`);
  if (/[:,]/.test(path.replace(/^[a-z]:(?=[\\/])/i, ""))) {
    throw new FaithSteerError(`${path}: the path must have no ":" or ",", at which llama.cpp splits its flag`);
  }
  const model = modelOf(vector);
  const texts = {
    "controlvector.model_hint": model ?? "unknown",
    faithsteer: JSON.stringify({ ...stamp("vector"), task, method, model, alpha, positions }),
  };
  await writeWhole(path, await encodeControlVector(splitByLayer(vector), texts));

  const warnings = alpha === 0 ? ["α is 0, so these flags steer nothing."] : [];
  if (positions === undefined)
    warnings.push("This α has not been judged, so no verdict covers what llama.cpp will do with it.");
  const range = [`${layers[0]}`, `${layers.at(-1)}`];
  return { flags: ["--control-vector-scaled", `${path}:${alpha}`, "--control-vector-layer-range", ...range], warnings };
}
