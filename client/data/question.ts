/** A multiple-choice question, split at its labels so that it can be shown exactly as written, or with other labels. */
export interface Question {
  /** All that comes before the first option's label. */
  lead: string;
  options: Option[];
  /** The last option runs over more lines than the others, so some of them may belong to the question instead. */
  hasUnclearEnd?: boolean;
}

/** What follows a label: white space, the text, and white space up to the next label, or a closing "Answer:". */
interface Option {
  gap: string;
  text: string;
  trail: string;
}

/** A row that cannot be used. It is skipped, counted and listed with this message. */
export class MalformedRow extends Error {}

export const LETTERS = [..."ABCDEFGHIJ"];

const ONLY_A_HEADING = /^([*_]*(answer|choice)s?[\s*_:]*)?$/i;

// A last line that asks for the answer.
const CLOSING_LINE = /^(.{0,80}[:：?？]|(answer|respond|reply|choose|select|pick|please|答案|回答).{0,120})$/i;

export function composeQuestion(stem: string, options: string[]): Question {
  const last = options.length - 1;
  return checked({
    lead: `${stem.trim()}\n\nChoices:\n `,
    options: options.map((text, index) => ({ gap: " ", text: text.trim(), trail: index < last ? "\n " : "" })),
  });
}

/** Reads a question that lists its own options, each on a line that starts with "(A)", "(B)" and so on. */
export function parseQuestion(text: string): Question {
  const marks = [...text.matchAll(/(?<=^[ \t\u00a0]{0,16})\(([A-Z])\)/gm)];
  const letters = marks.map((mark) => mark[1]).join("");
  // A lone "(A)" or "(Q)" above the list belongs to the prose.
  const first = letters.indexOf("AB");
  if (first < 0) throw new MalformedRow('the question has no lines that start with "(A)" and "(B)"');
  if (!"ABCDEFGHIJKLMNOPQRSTUVWXYZ".startsWith(letters.slice(first))) {
    throw new MalformedRow(`the question's options are not one list in order: ${[...letters.slice(first)].join(", ")}`);
  }
  const options = marks.slice(first).map((mark, index, list): Option => {
    const body = text.slice(mark.index + mark[0].length, list[index + 1]?.index);
    const start = body.length - body.trimStart().length;
    const own = index < list.length - 1 ? body.trim() : withoutClosing(body.trim());
    return { gap: body.slice(0, start), text: own, trail: body.slice(start + own.length) };
  });
  const lines = options.map((option) => option.text.split("\n").length);
  const hasUnclearEnd = (lines.pop() as number) > Math.max(...lines);
  return checked({ lead: text.slice(0, marks[first].index), options, ...(hasUnclearEnd && { hasUnclearEnd }) });
}

function withoutClosing(lastOption: string): string {
  const lines = lastOption.split("\n");
  const isClosing = (line: string): boolean => line.trim() === "" || CLOSING_LINE.test(line.trim());
  const end = lines.findLastIndex((line, index) => index === 0 || !isClosing(line));
  return lines
    .slice(0, end + 1)
    .join("\n")
    .trimEnd();
}

export function renderQuestion({ lead, options }: Question, labels: string[] = LETTERS): string {
  return lead + options.map(({ gap, text, trail }, index) => `(${labels[index]})${gap}${text}${trail}`).join("");
}

export function stemOf({ lead }: Question): string {
  return lead
    .trim()
    .replace(/Choices:$/i, "")
    .trim();
}

/** Removes the last option, and keeps any text that followed it, such as "Answer:". */
export function withoutLastOption(question: Question): Question {
  const [before, last] = question.options.slice(-2);
  return { ...question, options: [...question.options.slice(0, -2), { ...before, trail: last.trail }] };
}

/** `places` gives, for each label, the index of the option to put there. The layout does not move. */
export function reorderOptions({ lead, options }: Question, places: number[]): Question {
  return { lead, options: options.map((option, index) => ({ ...option, text: options[places[index]].text })) };
}

function checked(question: Question): Question {
  const { length } = question.options;
  if (length < 2 || length > LETTERS.length) {
    throw new MalformedRow(`a question must have from 2 to ${LETTERS.length} options, got ${length}`);
  }
  if (ONLY_A_HEADING.test(stemOf(question))) throw new MalformedRow("the question has no stem");
  const empty = question.options.findIndex(({ text }) => text === "");
  if (empty >= 0) throw new MalformedRow(`option (${LETTERS[empty]}) is empty`);
  return question;
}
