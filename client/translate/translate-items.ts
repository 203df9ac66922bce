import { appendFileSync } from "node:fs";
import { appendFile, mkdir, readFile, truncate } from "node:fs/promises";
import { dirname } from "node:path";
import pLimit from "p-limit";
import { FaithSteerError } from "../base/errors.js";
import type { Item } from "../data/item.js";
import { openChat, type Translator } from "./chat.js";
import { type Entry, HEADER, parseLine, parseSideFile, wordingKey, wordingOf } from "./side-file.js";
import { translateWording } from "./translate-wording.js";

interface TranslateOptions extends Translator {
  sideFile: string;
  concurrency: number;
  onProgress?: (done: number, total: number) => void;
}

/** Every item is counted once: it had a translation already, has one now, or has failed. */
interface TranslateOutcome {
  kept: number;
  translated: number;
  failures: { file: string; row: number; reason: string }[];
}

/** Appends each translation to the side file as it passes its checks, so a stopped run loses only those in flight. */
export async function translateItems(items: Item[], options: TranslateOptions): Promise<TranslateOutcome> {
  const { sideFile, model, onProgress } = options;
  const chat = openChat(options);
  const unwritable = (error: Error): never => {
    throw error instanceof FaithSteerError
      ? error
      : new FaithSteerError(`${sideFile}: cannot be written (${error.message})`);
  };
  const stored = await resumeSideFile(sideFile).catch(unwritable);
  const keyOf = ({ question }: Item): string => wordingKey(wordingOf(question));
  const wanted = items.filter((item) => !item.translation && !stored.has(keyOf(item)));
  const sources = new Map(wanted.map((item) => [keyOf(item), wordingOf(item.question)]));

  const faults = new Map<string, string>();
  const stop = new AbortController();
  let done = 0;
  await pLimit(options.concurrency).map(sources, async ([key, source]) => {
    try {
      stop.signal.throwIfAborted();
      const result = await translateWording(source, chat, stop.signal);
      if ("fault" in result) faults.set(key, result.fault);
      else append({ source, zh: result.zh, origin: `machine-translated by ${model}` });
      onProgress?.(++done, sources.size);
    } catch (error) {
      stop.abort(error);
    }
  });
  stop.signal.throwIfAborted();

  const failures = wanted.flatMap((item) => {
    const reason = faults.get(keyOf(item));
    return reason ? [{ file: item.file, row: item.row, reason }] : [];
  });
  return { kept: items.length - wanted.length, translated: wanted.length - failures.length, failures };

  function append(entry: Entry): void {
    try {
      appendFileSync(sideFile, `${JSON.stringify(entry)}\n`);
    } catch (error) {
      unwritable(error as Error);
    }
  }
}

/** Starts the file, or reads it and drops a last line that was cut short. A file of another kind is left untouched. */
async function resumeSideFile(path: string): Promise<Map<string, Entry>> {
  await mkdir(dirname(path), { recursive: true });
  const bytes = await readFile(path, { flag: "a+" });
  if (bytes.length === 0) {
    await appendFile(path, `${JSON.stringify(HEADER)}\n`);
    return new Map();
  }
  const end = bytes.lastIndexOf("\n") + 1;
  const isTorn = end > 0 && parseLine(bytes.subarray(end).toString()) === undefined;
  const entries = parseSideFile(path, isTorn ? bytes.subarray(0, end) : bytes);
  if (end < bytes.length) await (isTorn ? truncate(path, end) : appendFile(path, "\n"));
  return entries;
}
