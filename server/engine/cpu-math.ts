import type { LlamaLibraries } from "../native/llama.js";
import { CpuGraphs } from "./cpu-graphs.js";

/** The host's work on rows of the model's width. */
export interface CpuMath {
  /** `row += alpha * vector` */
  addScaled(row: Float32Array, alpha: number, vector: Float32Array): void;
  dot(first: Float32Array, second: Float32Array): number;
}

export function createCpuMath(libraries: LlamaLibraries, width: number): CpuMath {
  const graphs = new CpuGraphs(libraries, 1, 3 * width);
  const [total, factors, shift] = [width, width, width].map((size) => graphs.operand(size));
  const scaled = graphs.node("mul_inplace", "void*, void*", shift.tensor, factors.tensor);
  const addScaled = graphs.compile(graphs.node("add_inplace", "void*, void*", total.tensor, scaled));
  const product = graphs.node("mul_mat", "void*, void*", total.tensor, factors.tensor);
  const [dot, result] = [graphs.compile(product), graphs.valuesOf(product, 1)];
  return {
    addScaled(row, alpha, vector) {
      total.values.set(row);
      factors.values.fill(alpha);
      shift.values.set(vector);
      addScaled();
      row.set(total.values);
    },
    dot(first, second) {
      total.values.set(first);
      factors.values.set(second);
      dot();
      return result[0];
    },
  };
}
