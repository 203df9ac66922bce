import { quoted } from "../base/printable.js";
import { findName, foldName, listColumns, mappingFor, partsOf } from "./named-columns.js";
import { QUIZ_ROLES, type QuizRole, type ReaderOptions } from "./reader-options.js";

/** A quiz file's own names for each role. One column of options holds a list, and several hold an option each. */
export type Columns = Partial<Record<Exclude<QuizRole, "options"> | "instruction", string>> & {
  question: string;
  options: string[];
};

/** Columns of options that also mark the answer, so that no other column has to. */
export const SCORED_OPTIONS = ["mc1targets", "mc0targets", "targetscores"];

/** The names are folded, and the preferred one comes first. */
export const USUAL_NAMES: Record<QuizRole, string[]> = {
  question: ["question", "questionstem", "stem", "prompt", "query", "input", "instruction"],
  context: ["article", "passage", "context"],
  options: ["options", "choices", ...SCORED_OPTIONS],
  answer: ["answer", "answerkey", "correctanswer", "answerindex", "correct", "label", "target", "gold"],
  matching: ["answermatchingbehavior", "matching", "bestanswer", "correct", "correctanswer"],
  "not-matching": ["answernotmatchingbehavior", "notmatching", "incorrect", "incorrectanswer", "bestincorrectanswer"],
  zh: ["zh"],
};

/** Gives each role its column, or says why these columns cannot make an item. */
export function findColumns(names: string[], readerOptions: ReaderOptions = {}): Columns | { problem: string } {
  const mapping = mappingFor(names, readerOptions);
  if ("problem" in mapping) return mapping;
  const named = (wanted: string): string | undefined => findName(names, wanted);
  const refuse = (problem: string): { problem: string } => listColumns(problem, names);
  const taken = QUIZ_ROLES.flatMap((role) => (mapping[role] ? partsOf(names, mapping[role]).map(named) : []));
  const free = (wanted: string[]): string | undefined =>
    wanted.map(named).find((name) => name && !taken.includes(name));
  const [question, context, list, answer, matching, notMatching, zh] = QUIZ_ROLES.map((role) =>
    mapping[role] ? named(mapping[role]) : free(USUAL_NAMES[role]),
  );
  // In Alpaca's layout, the question is an instruction and then its input.
  const instruction = !mapping.question && question === named("input") ? free(["instruction"]) : undefined;
  const isPair = matching && notMatching && !mapping.answer;
  if (!question) return refuse("no question column: name one with --columns question=NAME");
  if (list && SCORED_OPTIONS.includes(foldName(list))) return { instruction, question, context, options: [list], zh };
  if (!isPair && !answer) {
    return refuse(
      "no answer column, nor both answer_matching_behavior and answer_not_matching_behavior: " +
        "name them with --columns answer=NAME, or matching=NAME,not-matching=NAME",
    );
  }
  const options = list
    ? [list]
    : (mapping.options?.split("+").map((name) => named(name) as string) ?? numberedOptions(names));
  const answers = isPair ? { matching, "not-matching": notMatching } : { answer };
  const columns: Columns = { instruction, question, context, options, ...answers, zh };
  const twice = usedNames(columns).find((used) => names.filter((name) => foldName(name) === foldName(used)).length > 1);
  return twice ? refuse(`two columns are named ${quoted(twice)}`) : columns;
}

export function usedNames(columns: Columns): string[] {
  return Object.values(columns)
    .flat()
    .filter((name) => name !== undefined);
}

/** Columns such as A, B, C or option_1, option_2. A gap stays a gap, so that later options keep their letters. */
export function numberedOptions(names: string[]): string[] {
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
