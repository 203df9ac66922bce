// The two edits that weights can hold: a bias on a block's last projection, and a direction projected out.

import type { WeightChange } from "../../proto/bakeable.js";
import { StartupError } from "../startup-error.js";
import { columnsOf, computedTensor, readFloats, rowsOf, type Tensor } from "./tensors.js";

const EMBEDDING = /^(token|position)_embd\.weight$/;
const WRITER = /^blk\.\d+\.(attn_output|ffn_down|ffn_down_exps|ssm_out|shortconv\.out_proj)\.(weight|bias)$/;

export interface Conventions {
  /** The name of the output matrix, which a model with a tied embedding gains. */
  outputName: string;
  /** The type of new biases. Default: that of their matrix. */
  biasType?: number;
  /** Granite multiplies the MLP's output by this before it joins the residual. */
  residualScale: number;
}

export function changeWeights(tensors: Tensor[], { biases, direction }: WeightChange, how: Conventions): Tensor[] {
  if (direction) return withoutDirection(tensors, direction, how);
  return [...biases].reduce((all, [layer, values]) => withBias(all, layer, values, how), tensors);
}

/** A bias of zeros for that matrix. */
export function zeroBias({ name, role, shape, type }: Tensor, biasType: number = type): Tensor {
  const [biasName, biasRole] = [name, role].map((text) => text.replace(/weight$/, "bias"));
  const about = { name: biasName, role: biasRole, shape: [shape[0]], type: biasType };
  return computedTensor(about, () => [new Float32Array(shape[0])]);
}

function withBias(tensors: Tensor[], layer: number, values: Float32Array, how: Conventions): Tensor[] {
  const [matrix, present] = ["weight", "bias"].map((part) =>
    tensors.find(({ role }) => role === `blk.${layer}.ffn_down.${part}`),
  );
  if (!matrix) throw new StartupError("A mixture of experts has no single down projection that could take the bias.");
  const before = present ?? zeroBias(matrix, how.biasType);
  const after = computedTensor(before, async function* () {
    for await (const own of readFloats(before)) yield own.map((value, at) => value + values[at] / how.residualScale);
  });
  return present ? tensors.with(tensors.indexOf(present), after) : tensors.toSpliced(tensors.indexOf(matrix), 0, after);
}

function withoutDirection(tensors: Tensor[], direction: Float32Array, { outputName }: Conventions): Tensor[] {
  const embedding = tensors.find(({ role }) => role === "token_embd.weight") as Tensor;
  // The output matrix reads the residual after a norm's weights have turned it, so it must stay as it was.
  const isTied = !tensors.some(({ role }) => role === "output.weight");
  const projected = tensors.map((tensor) => {
    if (!EMBEDDING.test(tensor.role) && !WRITER.test(tensor.role)) return tensor;
    const hasResidualRows = EMBEDDING.test(tensor.role) || tensor.isTransposed || tensor.shape.length === 1;
    return computedTensor(tensor, () => (hasResidualRows ? projectRows : projectColumns)(tensor, direction));
  });
  return isTied ? [...projected, { ...embedding, name: outputName, role: "output.weight" }] : projected;
}

/** For a tensor whose rows are added to the residual. */
async function* projectRows(tensor: Tensor, direction: Float32Array): AsyncGenerator<Float32Array> {
  const width = direction.length;
  for await (const values of readFloats(tensor)) {
    for (let start = 0; start < values.length; start += width) {
      const row = values.subarray(start, start + width);
      addScaled(row, -dot(row, direction), direction);
    }
    yield values;
  }
}

/** Makes W into W − u·(uᵀW). It reads each matrix twice, and a stack of experts one matrix at a time. */
async function* projectColumns(tensor: Tensor, direction: Float32Array): AsyncGenerator<Float32Array> {
  const columns = columnsOf(tensor);
  for (let first = 0; first < rowsOf(tensor); first += direction.length) {
    const along = new Float32Array(columns);
    for (const isWriting of [false, true]) {
      let index = 0;
      for await (const values of readFloats(tensor, first, first + direction.length)) {
        for (let start = 0; start < values.length; start += columns, index++) {
          const row = values.subarray(start, start + columns);
          if (isWriting) addScaled(row, -direction[index], along);
          else addScaled(along, direction[index], row);
        }
        if (isWriting) yield values;
      }
    }
  }
}

function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let index = 0; index < a.length; index++) sum += a[index] * b[index];
  return sum;
}

function addScaled(into: Float32Array, factor: number, values: Float32Array): void {
  for (let index = 0; index < into.length; index++) into[index] += factor * values[index];
}
