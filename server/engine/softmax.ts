import type { LlamaLibraries } from "../native/llama.js";
import { CpuGraphs } from "./cpu-graphs.js";

const MOST_THREADS = 8;

/** The softmax of whole rows of logits, a row for each thread. */
export class Softmax {
  /** The caller fills these. */
  readonly logits: Float32Array[];
  readonly probabilities: Float32Array[];
  /** By the number of rows, less one. */
  private readonly runs: (() => void)[];

  constructor(libraries: LlamaLibraries, vocabularySize: number, threads: number) {
    const rows = Math.min(threads, MOST_THREADS);
    const graphs = new CpuGraphs(libraries, rows, 2 * rows * vocabularySize);
    const [given, result] = [0, 1].map(() => graphs.operand(rows * vocabularySize));
    const starts = Array.from({ length: rows }, (_, row) => row * vocabularySize);
    [this.logits, this.probabilities] = [given, result].map(({ values }) =>
      starts.map((start) => values.subarray(start, start + vocabularySize)),
    );
    this.runs = starts.map((_, last) => {
      const [from, to] = [given, result].map(({ tensor }) =>
        graphs.node(
          "view_2d",
          "void*, int64_t, int64_t, size_t, size_t",
          tensor,
          vocabularySize,
          last + 1,
          4 * vocabularySize,
          0,
        ),
      );
      return graphs.compile(graphs.node("soft_max_inplace", "void*", graphs.node("cpy", "void*, void*", from, to)));
    });
  }

  /** Fills the first `rows` of `probabilities`. */
  run(rows: number): void {
    this.runs[rows - 1]();
  }
}
