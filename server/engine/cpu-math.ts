import type { LlamaLibraries } from "../native/llama.js";
import { CpuGraphs } from "./cpu-graphs.js";

/** The host's work on one row of the model's width. A matrix is such rows, laid end to end. */
export interface CpuMath {
  /** The row's product with each of the matrix's rows. The result is valid until the next call. */
  project(matrix: Float32Array, row: Float32Array): Float32Array;
  /** Adds each of the matrix's rows to `row`, times its factor. */
  addRows(row: Float32Array, factors: ArrayLike<number>, matrix: Float32Array): void;
  dot(first: Float32Array, second: Float32Array): number;
}

type ForHeight = Pick<CpuMath, "project" | "addRows">;

export function createCpuMath(libraries: LlamaLibraries, width: number): CpuMath {
  const byHeight: ForHeight[] = [];
  const suitedTo = ({ length }: Float32Array): ForHeight => {
    byHeight[length / width] ??= mathFor(libraries, width, length / width);
    return byHeight[length / width];
  };
  return {
    project: (matrix, row) => suitedTo(matrix).project(matrix, row),
    addRows: (row, factors, matrix) => suitedTo(matrix).addRows(row, factors, matrix),
    dot: (first, second) => suitedTo(first).project(first, second)[0],
  };
}

/** One row at a time, so that no row's result depends on its batch. */
function mathFor(libraries: LlamaLibraries, width: number, height: number): ForHeight {
  const graphs = new CpuGraphs(libraries, 1, (height + 2) * width + 2 * height);
  const [matrix, row] = [height, 1].map((rows) => graphs.matrix(width, rows));
  const factors = graphs.matrix(1, height);
  const products = graphs.node("mul_mat", "void*, void*", matrix, row);
  const sum = graphs.node("add_inplace", "void*, void*", row, graphs.node("out_prod", "void*, void*", matrix, factors));
  const [multiply, add] = [products, sum].map((result) => graphs.compile(result));
  const [productValues, factorValues] = [products, factors].map((tensor) => graphs.valuesOf(tensor, height));
  const [lendMatrix, lendRow, lendSum] = [matrix, row, sum].map((tensor) => graphs.borrower(tensor));
  return {
    project(matrixValues, rowValues) {
      lendMatrix(matrixValues);
      lendRow(rowValues);
      multiply();
      return productValues;
    },
    addRows(rowValues, givenFactors, matrixValues) {
      factorValues.set(givenFactors);
      lendMatrix(matrixValues);
      lendRow(rowValues);
      lendSum(rowValues);
      add();
    },
  };
}
