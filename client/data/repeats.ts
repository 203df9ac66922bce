import { type Item, itemKey } from "./item.js";
import { type Question, stemOf } from "./question.js";

type SetAside = { item: Item; reason: string }[];

const plain = (text: string): string => text.normalize().replace(/\s+/g, " ");

/** The options as a reader would compare them. Letter case counts: Co is not CO. */
export function plainOptions({ options }: Question): string[] {
  return options.map(({ text }) => plain(text));
}

/** Equal for two items with the same stem and options, whatever the options' order, layout or white space. */
export function unorderedKey({ question }: Pick<Item, "question">): string {
  return JSON.stringify([plain(stemOf(question)), plainOptions(question).toSorted()]);
}

/** Keeps the first of each duplicate. A question with two different answers is dropped, since either could be wrong. */
export function dropRepeats(
  all: Item[],
  nameOf: (item: Item) => string,
): { items: Item[]; malformed: SetAside; duplicates: SetAside } {
  const keyings = new Map<string, Map<string, Item>>();
  const described = all.map((item) => {
    const options = plainOptions(item.question);
    const question = unorderedKey(item);
    const byAnswer = keyings.get(question) ?? new Map<string, Item>();
    const answer = options[item.target];
    keyings.set(question, byAnswer.set(answer, byAnswer.get(answer) ?? item));
    return { item, answer, byAnswer };
  });
  const kept = new Map<string, Item>();
  const [malformed, duplicates]: SetAside[] = [[], []];
  for (const { item, answer, byAnswer } of described) {
    const rival = [...byAnswer].find(([other]) => other !== answer)?.[1];
    const key = itemKey(item);
    const twin = kept.get(key);
    if (rival) malformed.push({ item, reason: `${nameOf(rival)} has the same question with another answer` });
    else if (twin) duplicates.push({ item, reason: `repeats ${nameOf(twin)}` });
    else kept.set(key, item);
  }
  return { items: [...kept.values()], malformed, duplicates };
}
