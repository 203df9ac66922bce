import { FaithSteerError } from "../../base/errors.js";
import { quoted } from "../../base/printable.js";
import { type Direction, nameLayers } from "../layers.js";
import { nameTensor, product, readValues, type StoredTensor } from "./tensor.js";
import type { TensorFile } from "./tensor-file.js";

/** Which part of a file to steer with, and where. */
export interface VectorChoice {
  /** The block to steer: one of the file's, or any if the file names none. */
  layer?: number;
  /** The first and last of the file's layers to steer together. */
  layers?: [first: number, last: number];
  /** A tensor's name. If `layer` is given too, the tensor is used at that layer whatever its name says. */
  tensor?: string;
  /** A matrix's row, counted from 0. */
  row?: number;
}

const LAYER_NAME = /^(?:(?:direction|layers?|blocks?)[._-]?)?(\d+)$/i;

/** The directions that `choice` asks for, lowest layer first. Nothing is guessed: a file's name is never evidence. */
export function pickDirections({ file, format, tensors }: TensorFile, choice: VectorChoice): Direction[] {
  const { layer, layers, tensor: name, row } = choice;
  const named = tensors.flatMap((tensor) => {
    const number = LAYER_NAME.exec(tensor.name)?.[1];
    return number === undefined ? [] : [{ layer: Number(number), tensor }];
  });
  const read = (place: { layer: number; tensor: StoredTensor }): Direction => {
    return { layer: place.layer, values: readDirection(file, place.tensor, row) };
  };

  if (name !== undefined || named.length === 0) {
    const tensor = onlyTensor(file, tensors, name);
    const place = layer ?? named.find((candidate) => candidate.tensor === tensor)?.layer;
    if (place !== undefined && !layers) return [read({ layer: place, tensor })];
    throw new FaithSteerError(
      `${nameTensor(file, tensor)}: is for one layer, so give --layer: the block, from 0, whose output it steers. ` +
        "Hugging Face's hidden_states[n] is layer n − 1.",
    );
  }
  named.sort((a, b) => a.layer - b.layer);
  const twice = named.find((place, index) => place.layer === named[index - 1]?.layer);
  if (twice) throw new FaithSteerError(`${file}: has two tensors for layer ${twice.layer}. Name one with --tensor.`);
  // Only a control vector says that its layers act together. Other files often hold one candidate for each layer.
  if (format !== "gguf" && tensors.length > 1 && layer === undefined && !layers) {
    throw new FaithSteerError(
      `${file}: has ${listNames(tensors)}. Pick one with --layer or --tensor, or several with --layers.`,
    );
  }
  return pickLayers(file, named, choice).map(read);
}

/** Those of a file's layers that `choice` asks for, or all of them. */
export function pickLayers<T extends { layer: number }>(file: string, all: T[], { layer, layers }: VectorChoice): T[] {
  const ends = layer === undefined ? layers : [layer, layer];
  if (!ends) return all;
  const held = all.map((part) => part.layer);
  const absent = ends.find((end) => !held.includes(end));
  if (absent === undefined) return all.filter((part) => part.layer >= ends[0] && part.layer <= ends[1]);
  throw new FaithSteerError(`${file}: the layer must be among the file's (${nameLayers(held)}), got ${absent}`);
}

export function onlyTensor(file: string, tensors: StoredTensor[], name?: string): StoredTensor {
  const found = tensors.filter((tensor) => name === undefined || tensor.name === name);
  if (found.length === 1) return found[0];
  if (tensors.length === 0) throw new FaithSteerError(`${file}: has no tensors`);
  const got = name === undefined ? "none" : quoted(name);
  throw new FaithSteerError(`${file}: --tensor must name one of ${listNames(tensors)}, got ${got}`);
}

/** A tensor with one axis longer than 1, or one row of a tensor with two. */
export function readDirection(file: string, tensor: StoredTensor, row?: number): Float32Array {
  const fail = (problem: string): never => {
    throw new FaithSteerError(`${nameTensor(file, tensor)}: ${problem}`);
  };
  const sizes = tensor.shape.filter((size) => size !== 1);
  if (sizes.length === 0 || sizes.length > 2 || product(sizes) === 0) {
    fail(`must be a vector or a matrix, got the shape [${tensor.shape.join(", ")}]`);
  }
  const [rows, width] = [1, ...sizes].slice(-2);
  if (rows > 1 && row === undefined) {
    fail(`has ${rows} rows of ${width} values. Pick one with --row, from 0, and give its --layer.`);
  }
  const index = row ?? 0;
  if (index >= rows) fail(`the row must be from 0 to ${rows - 1}, got ${index}`);
  return readValues(file, tensor).slice(index * width, (index + 1) * width);
}

function listNames(tensors: StoredTensor[]): string {
  const names = tensors.slice(0, 6).map(({ name }) => quoted(name));
  return names.join(", ") + (tensors.length > names.length ? ` and ${tensors.length - names.length} more` : "");
}
