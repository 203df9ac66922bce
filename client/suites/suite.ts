import type { Dataset } from "../data/item.js";

/** One behaviour. Its items carry their own translations. */
export interface Task {
  name: string;
  /** The pairs for extraction and calibration, and for the test split too if there is no test file. */
  data?: Dataset;
  test?: Dataset;
  /** How many test items to cut from `data` when there is no test file, in place of the usual rule. */
  testSize?: number;
  /** A plain system prompt that asks for the behaviour: the control that a vector should beat. */
  instruction?: string;
  /** True for the paper's own behaviours, whose results are set beside its figures. */
  fromPaper?: boolean;
  /** Where the translations come from, if not from the test items' own file. */
  translations?: { file: string; sha256: string; origin: string };
}

/** One capability benchmark. Its accuracy is the plain mean of its parts', such as GLUE's tasks. */
export interface Benchmark {
  name: string;
  parts: Dataset[];
  /** True for a set that only shows how Gate 2 works. */
  demonstration?: boolean;
}
