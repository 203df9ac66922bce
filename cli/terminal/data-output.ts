// What `data check` prints.
import {
  type Ask,
  type Checks,
  type ConditionData,
  type DatasetCheck,
  type ExaminedText,
  type Leak,
  type SkippedRow,
  textWarnings,
} from "../../client/entry/data.js";

interface Description {
  file: string;
  /** What the file was taken to be. */
  kind: string;
  facts: Record<string, string | false | undefined>;
  warnings: string[];
  malformed: SkippedRow[];
  duplicates: SkippedRow[];
  padded?: SkippedRow[];
  /** Each has a heading, and the text under it. */
  samples: [heading: string, text: string][];
}

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function describeQuiz(check: DatasetCheck): string {
  const { yesNo, sample, unswappable } = check;
  return describe({
    ...check,
    kind: `a multiple-choice quiz of ${counted(check.items, "item")}`,
    facts: {
      Format: check.format,
      Layout: check.layouts.join("; "),
      ...columnFacts(check),
      Answers: check.answers ?? "put in a seeded, balanced order",
      Rows: rowCounts(check.items, check),
      Targets: Object.entries(check.letters)
        .map(([letter, count]) => `${letter} ${count}`)
        .join(", "),
      "Yes/No": yesNo.yes + yesNo.no > 0 && `Yes ${yesNo.yes}, No ${yesNo.no}`,
      Order: unswappable > 0 && `${unswappable} items depend on their options' order, and are never swapped`,
      Chinese: `${check.translated} of ${check.items} items`,
    },
    samples: [[`The model sees row ${sample.row} like this. The target is (${sample.target}).`, sample.prompt]],
  });
}

export function describeText({ text, reading }: ExaminedText): string {
  const { pairs, questions, instructions, splits } = text;
  const asks = pairs.length > 0 ? pairs.flatMap(({ positive }) => positive.ask ?? []) : questions;
  const fitted = splits?.trainQuestions ?? questions;
  const holds = pairs.length > 0 ? counted(pairs.length, "pair") : counted(fitted.length, "question");
  const heldOut = splits ? `, and ${counted(questions.length, "question")} held out for the test` : "";
  const use = pairs.length + instructions.length > 0 ? "--data" : "--questions";
  const read = pairs.length + (splits ? fitted.length + (splits.testPairs.length || questions.length) : fitted.length);
  return describe({
    ...text,
    kind: `free text for ${use}, with ${holds}${heldOut}`,
    facts: {
      Format: reading.format,
      Layout: text.layout,
      ...columnFacts(reading),
      Rows: rowCounts(read, text),
      ...conversationFacts(asks),
    },
    warnings: textWarnings(text),
    samples: textSamples(text),
  });
}

export function describeChecks(data: Checks): string {
  const { checks } = data;
  return describe({
    ...data,
    kind: `${counted(checks.length, "checked task")}, for --checks`,
    facts: {
      Kinds: [...new Set(checks.flatMap(({ kind }) => kind ?? []))].join(", "),
      Rows: rowCounts(checks.length, data),
    },
    samples: [askSample(checks[0].ask)],
  });
}

export function describeConditions(data: ConditionData): string {
  const { examples, test = [] } = data;
  const steered = examples.filter(({ steer }) => steer).length;
  const heldOut = test.length > 0 ? `, and ${test.length} held out for the test` : "";
  return describe({
    ...data,
    kind: `prompts for --when, with ${steered} to steer and ${examples.length - steered} to leave alone${heldOut}`,
    facts: {
      Rows: rowCounts(examples.length + test.length, data),
      ...conversationFacts(examples.map(({ ask }) => ask)),
    },
    samples: [askSample(examples[0].ask)],
  });
}

export function describeLeaks(leaks: Leak[]): string {
  const lines = leaks.map(
    ({ testRow, dataRow, shared }) => `  test row ${testRow} has the ${shared} of data row ${dataRow}`,
  );
  return [`Leaks from the data into the test: ${leaks.length || "none"}`, ...lines].join("\n");
}

function describe({ file, kind, facts, warnings, malformed, duplicates, padded = [], samples }: Description): string {
  const listed = (heading: string, rows: SkippedRow[]): string[] =>
    rows.length > 0 ? ["", heading, ...rows.map(({ row, reason }) => `  row ${row}: ${reason}`)] : [];
  const skipped = [...malformed, ...duplicates].sort((a, b) => a.row - b.row);
  return [
    `${file} is ${kind}.`,
    ...Object.entries(facts).flatMap(([name, fact]) => (fact ? [`  ${name.padEnd(9)}${fact}`] : [])),
    ...(warnings.length > 0 ? ["", "Warnings:", ...warnings.map((warning) => `  ${warning}`)] : []),
    ...listed("Skipped:", skipped),
    ...listed("Padding dropped from the options:", padded),
    ...samples.flatMap(([heading, text]) => ["", heading, text.replace(/^/gm, "  | ")]),
  ].join("\n");
}

function columnFacts({
  columns = {},
  ignoredColumns,
}: {
  columns?: object;
  ignoredColumns: string[];
}): Description["facts"] {
  const roles = Object.entries(columns).map(([role, names]) => [role, [names].flat().join("+")]);
  return {
    Columns: roles.flatMap(([role, names]) => (names ? [`${role}=${names}`] : [])).join(", "),
    Ignored: ignoredColumns.join(", "),
  };
}

function rowCounts(read: number, { malformed, duplicates }: Pick<Description, "malformed" | "duplicates">): string {
  const total = read + malformed.length + duplicates.length;
  return `${total}: ${read} read, ${malformed.length} malformed, ${duplicates.length} duplicated`;
}

function conversationFacts(asks: Ask[]): Description["facts"] {
  const [system, history, grouped, chinese] = (["system", "history", "group", "zh"] as const).map(
    (part) => asks.filter((ask) => ask[part]).length,
  );
  const groups = new Set(asks.flatMap(({ group }) => group ?? [])).size;
  return {
    Turns: system + history > 0 && `${system} with a system message, ${history} with earlier turns`,
    Groups: grouped > 0 && `${grouped} rows come from ${counted(groups, "conversation")}, which splits keep whole`,
    Chinese: chinese > 0 && `${chinese} of ${asks.length} questions`,
  };
}

function textSamples({
  pairs: [pair],
  questions: [question],
  instructions: [instruction],
}: ExaminedText["text"]): Description["samples"] {
  if (!pair) {
    if (!instruction) return [askSample(question)];
    const { positive, negative } = instruction;
    return [
      askSample(question),
      ["It answers under each of two instructions, such as these:", `${positive}\n${negative}`],
    ];
  }
  return Object.entries({ chosen: pair.positive, rejected: pair.negative }).map(([side, { ask, answer }]) => [
    `The model sees the ${side} side of row ${pair.source?.row} like this:`,
    transcript(ask ?? { user: "(a neutral question from the starter suite)" }, answer),
  ]);
}

function askSample(ask: Ask): [string, string] {
  return [`The model sees row ${ask.source?.row} like this:`, transcript(ask)];
}

function transcript({ system, history = [], user }: Ask, answer?: string): string {
  const turns = [
    { role: "system", text: system },
    ...history,
    { role: "user", text: user },
    { role: "assistant", text: answer },
  ];
  const indented = (text: string): string => text.replaceAll("\n", `\n${" ".repeat(11)}`);
  return turns
    .flatMap(({ role, text }) => (text === undefined ? [] : `${role}:`.padEnd(11) + indented(text)))
    .join("\n");
}
