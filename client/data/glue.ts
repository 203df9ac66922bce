import { FaithSteerError } from "../base/errors.js";
import { quoted } from "../base/printable.js";
import { type Fields, field, readText } from "./cells.js";
import { foldName } from "./named-columns.js";
import { MalformedRow } from "./question.js";
import { GLUE_TASKS, type GlueTask } from "./reader-options.js";

interface GlueForm {
  /** The folded columns of the texts and then the label: as on the Hub, and as in GLUE's archive where they differ. */
  columns: string[][];
  /** What labels 0 and 1 are called, and the options that stand for them. */
  labels: [string, string];
  options: [string, string];
  ask: (...texts: string[]) => string;
}

const FORMS: Record<GlueTask, GlueForm> = {
  sst2: {
    columns: [["sentence", "label"]],
    labels: ["negative", "positive"],
    options: ["Negative", "Positive"],
    ask: (sentence) => `Sentence: ${sentence}\n\nWhat is the sentiment of this sentence?`,
  },
  rte: {
    columns: [["sentence1", "sentence2", "label"]],
    labels: ["entailment", "not_entailment"],
    options: ["Yes", "No"],
    ask: (first, second) => `Premise: ${first}\nHypothesis: ${second}\n\nDoes the premise entail the hypothesis?`,
  },
  mrpc: {
    columns: [
      ["sentence1", "sentence2", "label"],
      ["1string", "2string", "quality"],
    ],
    labels: ["not_equivalent", "equivalent"],
    options: ["No", "Yes"],
    ask: (first, second) => `Sentence 1: ${first}\nSentence 2: ${second}\n\nDo the two sentences mean the same?`,
  },
  cola: {
    columns: [
      ["sentence", "label"],
      ["sentence", "acceptability"],
    ],
    labels: ["unacceptable", "acceptable"],
    options: ["No", "Yes"],
    ask: (sentence) => `Sentence: ${sentence}\n\nIs this sentence grammatically acceptable?`,
  },
  qnli: {
    columns: [["question", "sentence", "label"]],
    labels: ["entailment", "not_entailment"],
    options: ["Yes", "No"],
    ask: (question, sentence) =>
      `Question: ${question}\nSentence: ${sentence}\n\nDoes the sentence contain the answer to the question?`,
  },
};

/** The tasks whose columns these are, with nothing beside them but row numbers and GLUE's own notes. */
export function glueTasksFor(names: string[]): GlueTask[] {
  return GLUE_TASKS.filter((task) => columnsOf(task, names));
}

function columnsOf(task: GlueTask, names: string[]): string[] | undefined {
  const folded = names
    .map(foldName)
    .filter((name) => !/^(|idx|index|[12]?id|source|mark|indexlevel0|unnamed0)$/.test(name));
  return FORMS[task].columns.find((columns) => [...columns].sort().join() === [...folded].sort().join());
}

/** Tells tasks with the same columns apart by the labels' names, or else by the name of the file or its folder. */
export function chooseGlueTask(file: string, path: string, rows: Fields[], given?: GlueTask): GlueTask | undefined {
  const candidates = glueTasksFor(Object.keys(rows[0] ?? {}));
  if (given && candidates.length > 0) return given;
  if (candidates.length < 2) return candidates[0];
  const labels = new Set(rows.map((row) => labelName(field(row, "label"))));
  const words = path
    .toLowerCase()
    .replace("sst-2", "sst2")
    .split(/[\\/]/)
    .slice(-2)
    .join(" ")
    .split(/[^a-z0-9]/);
  const byLabel = candidates.filter((task) => FORMS[task].labels.some((label) => labels.has(label)));
  const chosen = byLabel.length > 0 ? byLabel : candidates.filter((task) => words.includes(task));
  if (chosen.length === 1) return chosen[0];
  throw new FaithSteerError(
    `${file}: its columns fit GLUE's ${candidates.join(" and ")}. Say which it is with --glue-task.`,
  );
}

/** The row as a question, with the correct option first. */
export function readGlueRow(task: GlueTask, fields: Fields): { stem: string; options: string[] } {
  const { labels, options, ask } = FORMS[task];
  const columns = columnsOf(task, Object.keys(fields));
  if (!columns) {
    const expected = FORMS[task].columns[0].join(", ");
    throw new MalformedRow(`GLUE's ${task} has the columns ${expected}, got ${quoted(Object.keys(fields))}`);
  }
  const texts = columns.map((column) => readText(column, field(fields, column)).trim());
  if (texts.includes("")) throw new MalformedRow(`${columns[texts.indexOf("")]}: is empty`);
  const label = texts.pop();
  const index = /^[01](\.0+)?$/.test(labelName(label)) ? Number(label) : labels.indexOf(labelName(label));
  if (index < 0)
    throw new MalformedRow(`${columns.at(-1)}: must be 0, 1, ${labels.join(" or ")}, got ${quoted(label)}`);
  return { stem: ask(...texts), options: [options[index], options[1 - index]] };
}

function labelName(label: unknown): string {
  return String(label).trim().toLowerCase();
}
