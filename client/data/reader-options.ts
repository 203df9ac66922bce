export const QUIZ_ROLES = ["question", "context", "options", "answer", "matching", "not-matching", "zh"] as const;
export const COLUMN_ROLES = [...QUIZ_ROLES, "chosen", "rejected", "system", "history", "steer"] as const;
export const GLUE_TASKS = ["sst2", "rte", "mrpc", "cola", "qnli"] as const;

export type QuizRole = (typeof QUIZ_ROLES)[number];
export type ColumnRole = (typeof COLUMN_ROLES)[number];
export type AnswerBase = 0 | 1 | "text" | "label";
export type GlueTask = (typeof GLUE_TASKS)[number];
export type ColumnMapping = Partial<Record<ColumnRole, string>>;

/** Tells the reader what it cannot always work out from a file. */
export interface ReaderOptions {
  /** The file's column for each role. `options` may join several columns with "+". */
  columns?: ColumnMapping;
  /** What the answers are: numbers that count from 0 or from 1, the options' texts, or their labels. */
  answerBase?: AnswerBase;
  /** SST-2 and CoLA have the same columns, and so have MRPC and RTE. */
  glueTask?: GlueTask;
  /** The id or the text of one of AxBench's concepts. */
  concept?: string;
  /** Set by `readTogether`. It collects the roles of `columns` that some file has a column for. */
  foundRoles?: Set<ColumnRole>;
}
