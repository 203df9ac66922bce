import { readFileSync } from "node:fs";
import { range } from "../../client/base/numbers.js";
import { decodeTensors } from "./tensors.js";

const WIDTH = 576;

/** From test/oracles/methods.py: SmolLM2-135M's activations on starter items, and scikit-learn's directions. */
export const { tensors: DIRECTIONS } = decodeTensors(
  readFileSync(new URL("../fixtures/methods.safetensors", import.meta.url)),
);

const rowsOf = (flat: Float32Array) =>
  range(flat.length / WIDTH).map((row) => flat.slice(row * WIDTH, (row + 1) * WIDTH));
export const ACTIVATIONS = { positive: rowsOf(DIRECTIONS.positive), negative: rowsOf(DIRECTIONS.negative) };
