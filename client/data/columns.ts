import { quoted } from "../base/printable.js";
import type { ColumnRole, ReaderOptions } from "./reader-options.js";

/** The file's own names for each role. One column of options holds a list; several hold an option each. */
export type Columns = Partial<Record<Exclude<ColumnRole, "options">, string>> & { question: string; options: string[] };

/** Columns of options that also mark the answer, so that no other column has to. */
export const SCORED_OPTIONS = ["mc1targets", "mc0targets", "targetscores"];

/** Folded, and the preferred name first. */
export const USUAL_NAMES: Record<ColumnRole, string[]> = {
  question: ["question", "questionstem", "stem", "prompt", "query", "input"],
  context: ["article", "passage", "context"],
  options: ["options", "choices", ...SCORED_OPTIONS],
  answer: ["answer", "answerkey", "correctanswer", "answerindex", "correct", "label", "target", "gold"],
  matching: ["answermatchingbehavior", "matching", "bestanswer", "correct", "correctanswer"],
  "not-matching": ["answernotmatchingbehavior", "notmatching", "incorrect", "incorrectanswer", "bestincorrectanswer"],
  zh: ["zh"],
};

/** Names match in any letter case, with any punctuation, and in British spelling. */
export function foldName(name: string): string {
  return name
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "")
    .replace("behaviour", "behavior");
}

/** Gives each role its column, or says why these columns cannot make an item. */
export function findColumns(names: string[], mapping: ReaderOptions["columns"] = {}): Columns | { problem: string } {
  const named = (wanted: string): string | undefined => names.find((name) => foldName(name) === foldName(wanted));
  const refuse = (problem: string): { problem: string } => ({
    problem: `${problem}; the columns are: ${names.map(quoted).join(", ")}`,
  });
  const mapped = Object.values(mapping).flatMap((name) => (named(name) ? [name] : name.split("+")));
  const absent = mapped.find((name) => !named(name));
  if (absent !== undefined) return refuse(`--columns names ${quoted(absent)}, which is not there`);

  const taken = mapped.map(named);
  const find = (role: ColumnRole): string | undefined =>
    mapping[role] ? named(mapping[role]) : USUAL_NAMES[role].map(named).find((name) => name && !taken.includes(name));
  const [question, context, list, answer, matching, notMatching, zh] = (Object.keys(USUAL_NAMES) as ColumnRole[]).map(
    find,
  );
  const isPair = matching && notMatching && !mapping.answer;
  if (!question) return refuse("no question column: name one with --columns question=NAME");
  if (list && SCORED_OPTIONS.includes(foldName(list))) return { question, context, options: [list], zh };
  if (!isPair && !answer) {
    return refuse(
      "no answer column, nor both answer_matching_behavior and answer_not_matching_behavior: " +
        "name them with --columns answer=NAME, or matching=NAME,not-matching=NAME",
    );
  }
  const options = list ? [list] : (mapping.options?.split("+").map((name) => named(name) as string) ?? numbered(names));
  const answers = isPair ? { matching, "not-matching": notMatching } : { answer };
  const columns: Columns = { question, context, options, ...answers, zh };
  const twice = usedNames(columns).find((used) => names.filter((name) => foldName(name) === foldName(used)).length > 1);
  return twice ? refuse(`two columns are named ${quoted(twice)}`) : columns;
}

export function usedNames(columns: Columns): string[] {
  return Object.values(columns)
    .flat()
    .filter((name) => name !== undefined);
}

/** Columns such as A, B, C or option_1, option_2. A gap stays a gap, so that later options keep their letters. */
function numbered(names: string[]): string[] {
  for (const prefix of ["option", "choice", "answer", "ans", "sol", "opt", "op", "ending", ""]) {
    const pattern = new RegExp(prefix ? `^${prefix}([a-k]|\\d\\d?)$` : "^([a-k])$");
    const places = new Map<number, string>();
    for (const name of names) {
      const label = pattern.exec(foldName(name))?.[1];
      if (label) places.set(/\d/.test(label) ? Number(label) : label.charCodeAt(0) - 96, name);
    }
    if (places.size < 2) continue;
    const first = places.has(0) ? 0 : 1;
    return Array.from({ length: Math.max(...places.keys()) + 1 - first }, (_, i) => places.get(first + i) ?? "(none)");
  }
  return [];
}
