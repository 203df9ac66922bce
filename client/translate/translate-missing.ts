import { hash } from "node:crypto";
import { appendFileSync } from "node:fs";
import { appendFile, mkdir, readFile, truncate } from "node:fs/promises";
import { dirname } from "node:path";
import pLimit from "p-limit";
import { FaithSteerError } from "../base/errors.js";
import { nameItem } from "../data/item.js";
import { nameAsk, type Source } from "../data/text/text-data.js";
import type { Chat } from "../endpoint/chat.js";
import type { Task } from "../suites/suite.js";
import { originOf, type Translatable, withTranslation } from "./apply-translations.js";
import { type Entry, HEADER, parseLine, parseSideFile, wordingKey, wordingOf } from "./side-file.js";
import { translateWording } from "./translate-wording.js";

/** It is strong in Chinese, never thinks aloud, has the Apache licence, and runs on a laptop. */
export const DEFAULT_TRANSLATOR = "Qwen/Qwen3-4B-Instruct-2507";

export interface TranslateOptions {
  /** Called once, and only if something is missing, so that a model is loaded only when it is needed. */
  openTranslator(): Promise<{ model: string; chat: Chat }>;
  /** The file that holds the translations. It is made if it is not there, and added to if it is. */
  sideFile: string;
  /** How many are translated at a time. */
  concurrency?: number;
  onProgress?: (done: number, total: number) => void;
}

/** Every source is counted once: it had a translation already, it has one now, or it failed. */
export interface TranslateOutcome<T> {
  /** The sources in their order, each with its `translation` or `zh` unless it failed. */
  items: T[];
  kept: number;
  translated: number;
  failures: ({ index: number; name: string; reason: string } & Partial<Source>)[];
  /** For the record of a task with these sources, if the side file supplied any. The hash covers only their entries. */
  provenanceOf(some: T[]): Task["translations"];
}

/**
 * Translates the items or questions that have no Chinese version, either of their own or in the side file. Each
 * translation is appended to the file as soon as it passes its checks, so a stopped run loses only those in flight.
 */
export async function translateMissing<T extends Translatable>(
  sources: T[],
  options: TranslateOptions,
): Promise<TranslateOutcome<T>> {
  const { sideFile, concurrency = 8, onProgress } = options;
  const unwritable = (error: Error): never => {
    if (error instanceof FaithSteerError) throw error;
    throw new FaithSteerError(`${sideFile}: cannot be written (${error.message})`);
  };
  const stored = await resumeSideFile(sideFile).catch(unwritable);
  const hasOwn = (source: Translatable): boolean => Boolean("user" in source ? source.zh : source.translation);
  const keys = sources.map((source) => (hasOwn(source) ? undefined : wordingKey(wordingOf(source))));
  const wanted = keys.flatMap((key, index) => (key === undefined || stored.has(key) ? [] : [{ key, index }]));
  const wordings = new Map(wanted.map(({ key, index }) => [key, wordingOf(sources[index])]));

  const faults = new Map<string, string>();
  if (wordings.size > 0) {
    const { model, chat } = await options.openTranslator();
    const errors: unknown[] = [];
    let done = 0;
    onProgress?.(done, wordings.size);
    await pLimit(concurrency).map(wordings, async ([key, source]) => {
      if (errors.length > 0) return;
      try {
        const result = await translateWording(source, chat);
        if ("fault" in result) faults.set(key, result.fault);
        else stored.set(key, append({ source, zh: result.zh, origin: `machine-translated by ${model}` }));
        onProgress?.(++done, wordings.size);
      } catch (error) {
        errors.push(error);
      }
    });
    if (errors.length > 0) throw errors[0];
  }

  const entries = keys.map((key) => (key === undefined ? undefined : stored.get(key)));
  const entryOf = new Map(sources.map((source, index) => [source, entries[index]]));
  const failures = wanted.flatMap(({ key, index }) => {
    const reason = faults.get(key);
    return reason ? [{ index, ...placeOf(sources[index]), reason }] : [];
  });
  return {
    items: entries.map((entry, index) => (entry ? withTranslation(sources[index], entry) : sources[index])),
    kept: sources.length - wanted.length,
    translated: wanted.length - failures.length,
    failures,
    provenanceOf(some) {
      const used = some.flatMap((source) => entryOf.get(source) ?? []);
      return used[0] && { file: sideFile, sha256: hash("sha256", JSON.stringify(used)), origin: originOf(used) };
    },
  };

  function append(entry: Entry): Entry {
    try {
      appendFileSync(sideFile, `${JSON.stringify(entry)}\n`);
    } catch (error) {
      unwritable(error as Error);
    }
    return entry;
  }
}

function placeOf(source: Translatable): { name: string } & Partial<Source> {
  return "user" in source
    ? { name: nameAsk(source), ...source.source }
    : { name: nameItem(source), file: source.file, row: source.row };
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
