export const COLUMN_ROLES = ["question", "context", "options", "answer", "matching", "not-matching", "zh"] as const;
export const GLUE_TASKS = ["sst2", "rte", "mrpc", "cola", "qnli"] as const;

export type ColumnRole = (typeof COLUMN_ROLES)[number];
export type AnswerBase = 0 | 1 | "text" | "label";
export type GlueTask = (typeof GLUE_TASKS)[number];

/** What a file cannot always say for itself. */
export interface ReaderOptions {
  /** The file's column for each role. `options` may join several columns with "+". */
  columns?: Partial<Record<ColumnRole, string>>;
  /** What the answers are: numbers that count from 0 or from 1, the options' texts, or their labels. */
  answerBase?: AnswerBase;
  /** SST-2 and CoLA have the same columns, and so have MRPC and RTE. */
  glueTask?: GlueTask;
}
