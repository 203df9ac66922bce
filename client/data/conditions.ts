// The prompts of --when: those that should be steered, and those that should be left alone.
import { FaithSteerError } from "../base/errors.js";
import { quoted } from "../base/printable.js";
import type { SkippedRow } from "./item.js";
import { findName } from "./named-columns.js";
import { MalformedRow } from "./question.js";
import { noUsableRows } from "./read-rows.js";
import type { ReaderOptions } from "./reader-options.js";
import { separateSplits } from "./splits.js";
import { readAsk } from "./text/conversation.js";
import { EntryReader, openTextFile } from "./text/read-entries.js";
import { type Ask, askKey } from "./text/text-data.js";

export interface ConditionExample {
  ask: Ask;
  steer: boolean;
  row: number;
}

export interface ConditionData {
  file: string;
  sha256: string;
  examples: ConditionExample[];
  /** The file's own held-out split, if it has one. */
  test?: ConditionExample[];
  malformed: SkippedRow[];
  duplicates: SkippedRow[];
  warnings: string[];
}

export async function readConditionData(file: string, options: ReaderOptions = {}): Promise<ConditionData> {
  const { sha256, rows } = await openTextFile(file, options);
  const reader = new EntryReader<ConditionExample>(file, options, (fields, { columns }, row) => {
    const ask = readAsk(fields, columns);
    const names = Object.keys(fields);
    const steer = readBoolean(fields[findName(names, options.columns?.steer ?? "steer") ?? "steer"]);
    return { value: { ask, steer, row }, asks: [ask], key: [askKey(ask), steer] };
  });
  const splits = separateSplits(rows);
  const [train, test] = [reader.read(splits.rows), splits.test && reader.read(splits.test)];
  if (train.length === 0) throw noUsableRows(file, reader.malformed);

  // A prompt that is marked both ways is dropped, since either mark could be the wrong one.
  const all = [...train, ...(test ?? [])];
  const rowsMarked = new Map(all.map(({ ask, steer, row }) => [`${steer}${askKey(ask)}`, row]));
  const isConsistent = ({ ask, steer, row }: ConditionExample): boolean => {
    const rival = rowsMarked.get(`${!steer}${askKey(ask)}`);
    if (rival) reader.malformed.push({ row, reason: `row ${rival} has the same prompt with the other value of steer` });
    return !rival;
  };
  const [examples, heldOut] = [train.filter(isConsistent), test?.filter(isConsistent)];
  const lacking = [true, false].find((side) => !examples.some(({ steer }) => steer === side));
  if (lacking !== undefined) {
    throw new FaithSteerError(
      `${file}: must have prompts to steer and prompts to leave alone, but no row has steer ${lacking}`,
    );
  }
  const warnings = [...splits.warnings, ...reader.finish()];
  const { malformed, duplicates } = reader;
  return { file, sha256, examples, ...(heldOut && { test: heldOut }), malformed, duplicates, warnings };
}

function readBoolean(cell: unknown): boolean {
  const text = `${cell}`.trim();
  if (/^(true|yes|y|1(\.0+)?)$/i.test(text)) return true;
  if (/^(false|no|n|0(\.0+)?)$/i.test(text)) return false;
  throw new MalformedRow(`steer: must be true or false, got ${quoted(cell)}`);
}
