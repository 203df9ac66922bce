import { z } from "zod";
import { FaithSteerError } from "../../base/errors.js";
import type { StoredTensor } from "./tensor.js";

const schema = z.object({
  model_type: z.string().optional(),
  directions: z.record(z.string().regex(/^\d+$/), z.array(z.number())),
});

/** Reads CAST's JSON. The tensors are named by CAST's layer numbers, in ascending order. */
export function readSvec(file: string, bytes: Buffer): { tensors: StoredTensor[]; modelHint?: string } {
  try {
    const { model_type: modelHint, directions } = schema.parse(JSON.parse(new TextDecoder().decode(bytes)));
    const tensors = Object.entries(directions).map(([name, values]) => {
      return { name, type: "F64", shape: [values.length], bytes: new Uint8Array(Float64Array.from(values).buffer) };
    });
    return { tensors, modelHint };
  } catch {
    throw new FaithSteerError(
      `${file}: as JSON, it must be CAST's .svec, whose "directions" has a list of numbers for each layer`,
    );
  }
}
