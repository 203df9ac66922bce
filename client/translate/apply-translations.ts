import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { FaithSteerError } from "../base/errors.js";
import { printable } from "../base/printable.js";
import type { Dataset, Item } from "../data/item.js";
import type { Question } from "../data/question.js";
import type { Task } from "../suites/suite.js";
import { type Entry, parseSideFile, wordingKey, wordingOf } from "./side-file.js";

/** Gives the task's items the translations that the side file has for them. A task with none there is unchanged. */
export async function applyTranslations(task: Task, sideFile: string): Promise<Task> {
  const bytes = await readFile(sideFile).catch((error: Error) => {
    throw new FaithSteerError(`${sideFile}: cannot be read (${error.message})`);
  });
  const entries = parseSideFile(sideFile, bytes);
  const origins = new Set<string>();
  const translate = (item: Item): Item => {
    const entry = entries.get(wordingKey(wordingOf(item.question)));
    if (!entry) return item;
    origins.add(printable(entry.origin));
    return { ...item, translation: reword(item.question, entry) };
  };
  const [data, test] = [task.data, task.test].map(
    (dataset): Dataset | undefined => dataset && { ...dataset, items: dataset.items.map(translate) },
  );
  if (origins.size === 0) return task;
  const origin = [...origins].sort().join("; ");
  return { ...task, data, test, translations: { file: sideFile, sha256: hash("sha256", bytes), origin } };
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
