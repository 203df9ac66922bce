import { Args, Flags } from "@oclif/core";
import { printable } from "../../../client/entry/base.js";
import {
  checkDataset,
  type DatasetCheck,
  examineDataset,
  findLeaks,
  type Leak,
  readTextData,
  type TextData,
  textKindOf,
} from "../../../client/entry/data.js";
import { BaseCommand } from "../../base-command.js";
import { readerFlags, readerOptions } from "../../reader-flags.js";

export default class DataCheck extends BaseCommand {
  static override summary = "Show how a data file is read: its layout, skipped rows, duplicates and skew.";
  static override examples = [
    "<%= config.bin %> <%= command.id %> pairs.jsonl --test held-out.jsonl",
    "<%= config.bin %> <%= command.id %> quiz.csv --columns question=item,answer=key --answer-base 1",
  ];
  static override args = {
    file: Args.string({ description: "JSON, JSON Lines, CSV, TSV or Parquet, or a folder of these.", required: true }),
  };
  static override flags = {
    test: Flags.string({ summary: "A test file to check too, and to search for leaks.", helpValue: "FILE" }),
    ...readerFlags,
    trait: Flags.string({ summary: "Which of AxBench's concepts.", helpValue: "ID|TEXT" }),
    json: Flags.boolean({ summary: "Print one JSON document." }),
  };

  async run(): Promise<void> {
    const { args, flags } = await this.parse(DataCheck);
    const options = readerOptions(flags);
    const data = await examineDataset(args.file, args.file, options).catch(async (error) => {
      const kind = flags.columns === undefined && (await textKindOf(args.file));
      if (!kind) throw error;
      const text = await readTextData(args.file, flags.trait);
      // A quiz whose answers' column is not known looks like open-ended questions.
      if (kind === "questions") this.logToStderr(printable(`Not multiple choice: ${error.message}`));
      this.log(printable(flags.json ? JSON.stringify({ data: text }, null, 2) : await describeText(text)));
    });
    if (!data) return;
    const test = flags.test === undefined ? undefined : await examineDataset(flags.test, flags.test, options);
    const [dataCheck, testCheck] = [data, test].map((read) => read && checkDataset(read.dataset, read.reading));
    const leaks = test && findLeaks(data.dataset, test.dataset);
    const sections = [dataCheck, testCheck].map((check) => check && describeFile(check));
    const text = flags.json
      ? JSON.stringify({ data: dataCheck, test: testCheck, leaks }, null, 2)
      : [...sections, leaks && describeLeaks(leaks)].filter(Boolean).join("\n\n");
    this.log(printable(text));
  }
}

function describeFile(check: DatasetCheck): string {
  const { malformed, duplicates, yesNo, sample } = check;
  const roles = Object.entries(check.columns ?? {}).map(([role, names]) => [role, [names].flat().join("+")]);
  const facts = {
    Format: check.format,
    Layout: check.layouts.join("; "),
    Columns: roles.flatMap(([role, names]) => (names ? [`${role}=${names}`] : [])).join(", "),
    Ignored: check.ignoredColumns.join(", "),
    Answers: check.answers ?? "put in a seeded, balanced order",
    Rows: `${check.rows}: ${check.items} read, ${malformed.length} malformed, ${duplicates.length} duplicated`,
    Targets: Object.entries(check.letters)
      .map(([letter, count]) => `${letter} ${count}`)
      .join(", "),
    "Yes/No": yesNo.yes + yesNo.no > 0 && `Yes ${yesNo.yes}, No ${yesNo.no}`,
    Order: check.unswappable > 0 && `${check.unswappable} items depend on their options' order, and are never swapped`,
    Chinese: `${check.translated} of ${check.items} items`,
  };
  const skipped = [...malformed, ...duplicates].sort((a, b) => a.row - b.row);
  return [
    check.file,
    ...Object.entries(facts).flatMap(([name, fact]) => (fact ? [`  ${name.padEnd(9)}${fact}`] : [])),
    ...check.warnings.map((warning) => `  ${warning}`),
    ...(skipped.length > 0 ? ["", "Skipped:"] : []),
    ...skipped.map(({ row, reason }) => `  row ${row}: ${reason}`),
    ...(check.padded.length > 0 ? ["", "Padding dropped from the options:"] : []),
    ...check.padded.map(({ row, reason }) => `  row ${row}: ${reason}`),
    "",
    `Row ${sample.row} is asked like this, with the target (${sample.target}):`,
    sample.prompt.replace(/^/gm, "  | "),
  ].join("\n");
}

async function describeText({
  file,
  layout,
  pairs,
  questions,
  instructions,
  malformed,
  duplicates,
}: TextData): Promise<string> {
  const { stringify } = await import("yaml");
  const counts = Object.entries({ pairs, questions, instructions, malformed, duplicated: duplicates });
  const use = pairs.length + instructions.length > 0 ? "--data" : "--questions";
  const skipped = [...malformed, ...duplicates]
    .sort((a, b) => a.row - b.row)
    .map(({ row, reason }) => `  row ${row}: ${reason}`);
  return [
    file,
    `  Layout   ${layout}: free text, for ${use}`,
    `  Rows     ${counts.flatMap(([name, { length }]) => (length > 0 ? `${length} ${name}` : [])).join(", ")}`,
    ...(skipped.length > 0 ? ["", "Skipped:", ...skipped] : []),
    "",
    "The first is read like this:",
    stringify(pairs[0] ?? { ...instructions[0], ask: questions[0] })
      .trimEnd()
      .replace(/^/gm, "  | "),
  ].join("\n");
}

function describeLeaks(leaks: Leak[]): string {
  const lines = leaks.map(
    ({ testRow, dataRow, shared }) => `  test row ${testRow} has the ${shared} of data row ${dataRow}`,
  );
  return [`Leaks between the two files: ${leaks.length || "none"}`, ...lines].join("\n");
}
