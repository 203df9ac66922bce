import { Args, Flags } from "@oclif/core";
import { printable } from "../../../client/entry/base.js";
import {
  askKey,
  checkDataset,
  type ExaminedDataset,
  type ExaminedText,
  examineAnyData,
  examineDataset,
  examineText,
  findLeaks,
  type Leak,
  onlyQuestions,
  type ReaderOptions,
  readChecks,
  readConditionData,
  readTogether,
  textWarnings,
} from "../../../client/entry/data.js";
import { BaseCommand } from "../../base-command.js";
import { readerFlags, readerOptions } from "../../reader-flags.js";
import {
  describeChecks,
  describeConditions,
  describeLeaks,
  describeQuiz,
  describeText,
} from "../../terminal/data-output.js";

/** What is printed: as one JSON document, or as sections of text. */
interface Findings {
  json: object;
  sections: string[];
}

export default class DataCheck extends BaseCommand {
  static override summary = "Show what a data file holds, which rows are skipped, and one item as the model sees it.";
  static override examples = [
    "<%= config.bin %> <%= command.id %> pairs.jsonl --test held-out.jsonl",
    "<%= config.bin %> <%= command.id %> quiz.csv --columns question=item,answer=key --answer-base 1",
    "<%= config.bin %> <%= command.id %> logs.jsonl.gz --as questions",
  ];
  static override args = {
    file: Args.string({
      description: "JSON, JSON Lines, CSV, TSV, Parquet or text, gzipped or not, or a folder of quiz files.",
      required: true,
    }),
  };
  static override flags = {
    test: Flags.string({ summary: "A test file to check too, and to compare with FILE for leaks.", helpValue: "FILE" }),
    as: Flags.option({
      summary: "Read FILE as this flag of a run would read it. The default is --data.",
      options: ["questions", "checks", "when"] as const,
      exclusive: ["test"],
    })(),
    ...readerFlags,
    trait: Flags.string({ summary: "Which concept of an AxBench file to read.", helpValue: "ID|TEXT" }),
    json: Flags.boolean({ summary: "Print one JSON document." }),
  };

  async run(): Promise<void> {
    const { args, flags } = await this.parse(DataCheck);
    const options = { ...readerOptions(flags), concept: flags.trait };
    const check = (shared: ReaderOptions): Promise<Findings> => checkFile(args.file, flags, shared);
    const { json, sections } = await (flags.test === undefined ? check(options) : readTogether(options, check));
    this.log(printable(flags.json ? JSON.stringify(json, null, 2) : sections.join("\n\n")));
  }
}

async function checkFile(
  file: string,
  flags: { as?: string; test?: string },
  options: ReaderOptions,
): Promise<Findings> {
  if (flags.as === "checks") {
    const data = await readChecks(file, options);
    return { json: { data }, sections: [describeChecks(data)] };
  }
  if (flags.as === "when") {
    const data = await readConditionData(file, options);
    return { json: { data }, sections: [describeConditions(data)] };
  }
  const data = await (flags.as === "questions" ? examineQuestions : examineAnyData)(file, options);
  if ("dataset" in data) {
    return checkQuiz(
      data,
      flags.test === undefined ? undefined : await examineDataset(flags.test, flags.test, options),
    );
  }
  return checkText(data, flags.test === undefined ? undefined : await examineQuestions(flags.test, options));
}

async function examineQuestions(file: string, options: ReaderOptions): Promise<ExaminedText> {
  const { text, reading } = await examineText(file, options);
  return { text: onlyQuestions(text), reading };
}

function checkQuiz({ dataset, reading }: ExaminedDataset, given?: ExaminedDataset): Findings {
  const heldOut = given ? (given.dataset.test ?? given.dataset) : dataset.test;
  const [data, test] = [checkDataset(dataset, reading), heldOut && checkDataset(heldOut, given?.reading ?? reading)];
  const leaks = heldOut && findLeaks(dataset, heldOut);
  const sections = [describeQuiz(data), ...(test && leaks ? [describeQuiz(test), describeLeaks(leaks)] : [])];
  return { json: { data, test, leaks }, sections };
}

function checkText(data: ExaminedText, test?: ExaminedText): Findings {
  const { pairs, questions, splits } = data.text;
  const heldOut = test?.text.questions ?? (splits && questions);
  const pairAsks = pairs.flatMap(({ positive, negative }) => [positive.ask ?? [], negative.ask ?? []].flat());
  const fitted = [...pairAsks, ...(splits?.trainQuestions ?? questions)];
  const dataRows = new Map(fitted.toReversed().map((ask) => [askKey(ask), ask.source?.row]));
  const leaks = heldOut?.flatMap((ask): Leak[] => {
    const dataRow = dataRows.get(askKey(ask));
    return dataRow && ask.source ? [{ testRow: ask.source.row, dataRow, shared: "question" }] : [];
  });
  const asJson = ({ text, reading }: ExaminedText): object => ({ ...text, ...reading, warnings: textWarnings(text) });
  return {
    json: { data: asJson(data), test: test && asJson(test), leaks },
    sections: [describeText(data), ...(test ? [describeText(test)] : []), ...(leaks ? [describeLeaks(leaks)] : [])],
  };
}
