import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { FaithSteerError } from "../base/errors.js";
import { printable } from "../base/printable.js";
import type { Dataset, Item } from "../data/item.js";
import type { Question } from "../data/question.js";
import type { Ask, Exchange, TextData } from "../data/text/text-data.js";
import type { Task } from "../suites/suite.js";
import { type Entry, parseSideFile, wordingKey, wordingOf } from "./side-file.js";

/** A quiz item, or an open question. Of a conversation, only the last user turn is translated. */
export type Translatable = Item | Ask;

/** Gives the task's items and questions the translations that the side file has for them. */
export async function applyTranslations(task: Task, sideFile: string): Promise<Task> {
  const bytes = await readFile(sideFile).catch((error: Error) => {
    throw new FaithSteerError(`${sideFile}: cannot be read (${error.message})`);
  });
  const entries = parseSideFile(sideFile, bytes);
  const used: Entry[] = [];
  const translate = <T extends Translatable>(source: T): T => {
    const entry = entries.get(wordingKey(wordingOf(source)));
    if (entry) used.push(entry);
    return entry ? withTranslation(source, entry) : source;
  };
  const inQuiz = (quiz?: Dataset): Dataset | undefined => quiz && { ...quiz, items: quiz.items.map(translate) };
  const inSide = (side: Exchange): Exchange => ({ ...side, ask: side.ask && translate(side.ask) });
  const inText = (text?: TextData): TextData | undefined =>
    text && {
      ...text,
      questions: text.questions.map(translate),
      pairs: text.pairs.map((pair) => ({ ...pair, positive: inSide(pair.positive), negative: inSide(pair.negative) })),
    };
  const text = task.text && { ...task.text, data: inText(task.text.data), questions: inText(task.text.questions) };
  const translated = { ...task, data: inQuiz(task.data), test: inQuiz(task.test), ...(text && { text }) };
  if (used.length === 0) return task;
  return { ...translated, translations: { file: sideFile, sha256: hash("sha256", bytes), origin: originOf(used) } };
}

export function withTranslation<T extends Translatable>(source: T, entry: Entry): T {
  return "user" in source
    ? { ...source, zh: entry.zh.stem }
    : { ...source, translation: reword(source.question, entry) };
}

export function originOf(entries: Entry[]): string {
  return [...new Set(entries.map(({ origin }) => printable(origin)))].sort().join("; ");
}

/** Keeps the question's layout and order, so that only the language differs. */
function reword({ lead, options }: Question, { source, zh }: Entry): Question {
  return {
    lead: lead.replace(source.stem, () => zh.stem),
    options: options.map(({ gap, text, trail }) => {
      const closing = trail.trimEnd();
      return { gap, text: zh.options[source.options.indexOf(text + closing)], trail: trail.slice(closing.length) };
    }),
  };
}
