// Converts other tools' layer numbers. In FaithSteer, a layer is the block whose output is steered.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { z } from "zod";
import { resolve } from "../../base/check-input.js";
import { FaithSteerError } from "../../base/errors.js";
import { range } from "../../base/numbers.js";
import type { Direction } from "../layers.js";
import type { Origin, Positions } from "../steering-vector.js";
import { pickLayers, readDirection, type VectorChoice } from "./pick-directions.js";
import type { TensorFile } from "./tensor-file.js";

export interface Converted extends Pick<Origin, "conversion" | "layerCount"> {
  parts: Direction[];
  /** The positions at which the file's own tool applies the vector. */
  positions?: Positions;
}

/** Reads the directions of a file whose layer numbering is known. Returns undefined for any other file. */
export async function convert(opened: TensorFile, choice: VectorChoice): Promise<Converted | undefined> {
  const { format, tensors } = opened;
  if (format === "svec") return fromCast(opened, choice);
  if (format !== "pt" || tensors[0].name !== "" || choice.row !== undefined) return undefined;
  const sizes = tensors[0].shape.filter((size) => size !== 1);
  return sizes.length === 2 ? fromHiddenStates(opened, sizes[0], choice) : fromRefusalDirection(opened, choice);
}

export async function readJsonBeside<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
): Promise<z.output<Schema> | undefined> {
  if (!existsSync(path)) return undefined;
  const value = await readFile(path)
    .then((bytes) => JSON.parse(new TextDecoder().decode(bytes)))
    .catch((error: Error) => {
      throw new FaithSteerError(`${path}: cannot be read as JSON (${error.message})`);
    });
  return resolve(schema, value, path);
}

/** Gives the layer for a vector that a file places at a block's input, unless the user has given a layer. */
export function placeBefore(
  file: string,
  block: number,
  said: string,
  given?: number,
): { layer: number; conversion: string } {
  if (block === 0 && given === undefined) {
    throw new FaithSteerError(
      `${file}: ${said}, which is the embedding, and that cannot be steered. Give --layer to use it elsewhere.`,
    );
  }
  const own = block === 0 ? "the embedding" : `layer ${block - 1} here`;
  const other = given !== undefined && given !== block - 1 ? ` It is used at layer ${given}, as asked.` : "";
  return { layer: given ?? block - 1, conversion: `${said.replace(/^its/, "Its")}, which is ${own}.${other}` };
}

async function fromRefusalDirection(
  { file, tensors }: TensorFile,
  choice: VectorChoice,
): Promise<Converted | undefined> {
  const schema = z.object({ pos: z.int(), layer: z.int().min(0) });
  const about = await readJsonBeside(file.replace(/(\.\w+)?$/, "_metadata.json"), schema).catch((error) => {
    if (choice.layer === undefined) throw error;
  });
  if (!about || choice.layers) return undefined;
  const { layer, conversion } = placeBefore(
    file,
    about.layer,
    `its metadata names the input of block ${about.layer}`,
    choice.layer,
  );
  return {
    parts: [{ layer, values: readDirection(file, tensors[0]) }],
    conversion,
    positions: choice.layer === undefined ? "all" : undefined,
  };
}

/** Reads a matrix with a row for each hidden state, as in persona vectors. The model's depth later confirms it. */
function fromHiddenStates({ file, tensors }: TensorFile, rows: number, choice: VectorChoice): Converted {
  if (choice.layer === undefined && !choice.layers) {
    throw new FaithSteerError(
      `${file}: has ${rows} rows. If they are the embedding and then each block, as in persona vectors, give --layer ` +
        `(0 to ${rows - 2}), which is their number less 1. If not, give --row and --layer.`,
    );
  }
  const picked = pickLayers(
    file,
    range(rows - 1).map((layer) => ({ layer })),
    choice,
  );
  const parts = picked.map(({ layer }) => ({ layer, values: readDirection(file, tensors[0], layer + 1) }));
  const conversion = `Row 0 is taken for the embedding, so layer ${parts[0].layer} here is row ${parts[0].layer + 1}.`;
  return { parts, conversion, layerCount: rows - 1 };
}

function fromCast({ file, tensors }: TensorFile, choice: VectorChoice): Converted {
  const all = tensors.map((tensor) => ({ layer: Number(tensor.name) - 1, tensor })).filter(({ layer }) => layer >= 0);
  if (choice.tensor !== undefined || choice.row !== undefined || (choice.layer ?? choice.layers) === undefined) {
    throw new FaithSteerError(
      `${file}: has a direction for each of ${all.length} layers. Pick with --layer or --layers alone: CAST's layer N is N − 1 here.`,
    );
  }
  const parts = pickLayers(file, all, choice).map(({ layer, tensor }) => ({
    layer,
    values: readDirection(file, tensor),
  }));
  const conversion = `CAST adds its direction N before block N, so layer ${parts[0].layer} here is its ${parts[0].layer + 1}.`;
  return { parts, conversion, positions: "all" };
}
