import type { Checks } from "../data/checks.js";
import type { Dataset } from "../data/item.js";
import type { TextData } from "../data/text/text-data.js";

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
  /** For a verdict on what the model writes. With neither `data` nor `test`, that is the task's only verdict. */
  text?: {
    /** Pairs, or a trait's instructions, to make the vector from. */
    data?: TextData;
    /** What the answers should be, such as "formal". Without `data`, the model writes the pairs. */
    trait?: string;
    /** The test questions. */
    questions?: TextData;
  };
  /** True for the paper's own behaviours, whose results are set beside its figures. */
  fromPaper?: boolean;
  /** Where the translations come from, if not from the test items' own file. */
  translations?: { file: string; sha256: string; origin: string };
}

/** The tasks of text Gate 2 whose answers a program checks. */
export interface CheckedTasks extends Checks {
  /** They are the built-in ones. */
  areOurs?: boolean;
}

/** It follows the name of a file that stands in for its publisher's. */
export const SUBSTITUTE_MARK = " (substitute)";

/** One capability benchmark. Its accuracy is the plain mean of its parts', such as GLUE's tasks. */
export interface Benchmark {
  name: string;
  parts: Dataset[];
  /** True for a set that only shows how Gate 2 works. */
  demonstration?: boolean;
}
