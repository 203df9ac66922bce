import { Flags } from "@oclif/core";
import { FaithSteerError, quoted } from "../client/entry/base.js";
import { type AnswerBase, COLUMN_ROLES, GLUE_TASKS, type GlueTask, type ReaderOptions } from "../client/entry/data.js";

export const readerFlags = {
  columns: Flags.string({
    summary: "The names of your files' columns, where they are not the usual ones.",
    description: `The roles are ${COLUMN_ROLES.join(", ")}. Join several columns of options with "+". A name applies to each file that has it.`,
    helpValue: "question=prompt,…",
  }),
  "answer-base": Flags.option({
    summary: "How a quiz gives its answers, if that is ambiguous: numbers from 0 or 1, option texts, or labels.",
    options: ["0", "1", "text", "label"] as const,
  })(),
  "glue-task": Flags.option({
    summary: "Which GLUE task a file holds, if the file does not say.",
    options: GLUE_TASKS,
  })(),
};

export const mirrorFlag = Flags.string({
  summary: "An address or a folder to get the paper suite's files from, instead of their publishers.",
  env: "FAITHSTEER_DATA_MIRROR",
  helpValue: "URL|DIR",
});

export function readerOptions(flags: {
  columns?: string;
  "answer-base"?: `${AnswerBase}`;
  "glue-task"?: GlueTask;
}): ReaderOptions {
  const base = flags["answer-base"];
  return {
    columns: flags.columns === undefined ? undefined : parseColumns(flags.columns),
    answerBase: base === "0" ? 0 : base === "1" ? 1 : base,
    glueTask: flags["glue-task"],
  };
}

function parseColumns(text: string): ReaderOptions["columns"] {
  const columns: ReaderOptions["columns"] = {};
  for (const pair of text.split(",")) {
    const [, given, name] = /^\s*([^=]*?)\s*=\s*(.*\S)\s*$/.exec(pair) ?? [];
    const role = COLUMN_ROLES.find((candidate) => candidate === given);
    if (!role || columns[role]) {
      throw new FaithSteerError(
        `--columns: must be ROLE=NAME, once each for ${COLUMN_ROLES.join(", ")}, got ${quoted(pair)}`,
      );
    }
    columns[role] = name;
  }
  return columns;
}
