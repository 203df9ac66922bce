import { FaithSteerError } from "../errors.js";
import { quoted } from "./printable.js";
import { LETTERS, MalformedRow } from "./question.js";

/** An answer as its row gives it. What it means can depend on the rest of the file. */
export interface Answer {
  column: string;
  value: string;
  options: string[];
  /** The row's own names for its options, if it has any. */
  labels?: string[];
}

export type AnswerStyle = "labels" | "option text" | "numbers from 0" | "numbers from 1";

/** One style for the whole file: row by row, "2" or "A" could be a place in one row and a text in the next. */
export function chooseAnswerStyle(file: string, answers: Answer[], answerBase?: 0 | 1): AnswerStyle {
  const count = (read: (answer: Answer) => number | undefined): number =>
    answers.filter((answer) => read(answer) !== undefined).length;
  const [labels, texts, numbers] = [byLabel, byText, asNumber].map(count);
  if (labels >= Math.max(texts, numbers)) return "labels";
  if (answerBase !== undefined && numbers > 0) return `numbers from ${answerBase}`;
  if (texts > numbers) return "option text";
  const ask = (doubt: string): never => {
    throw new FaithSteerError(`${file}: ${doubt}. Give the first option's number with --answer-base 0 or 1.`);
  };
  if (texts === numbers) {
    ask("the answers could be the options' texts (then write them as letters) or their numbers");
  }
  const hasZero = answers.some((answer) => asNumber(answer) === 0);
  const hasLast = answers.some((answer) => asNumber(answer) === answer.options.length);
  if (hasZero !== hasLast) return hasZero ? "numbers from 0" : "numbers from 1";
  return ask(
    hasZero ? "some answers count from 0 and some from 1" : "the answers are numbers that could count from 0 or from 1",
  );
}

export function readAnswer(answer: Answer, style: AnswerStyle): number {
  const { column, value, options, labels = LETTERS.slice(0, options.length) } = answer;
  const refuse = (expected: string): never => {
    throw new MalformedRow(`${column}: must be ${expected}, got ${quoted(value)}`);
  };
  const number = wholeNumber(value);
  if (style.startsWith("numbers") && number !== undefined) {
    const base = Number(style.at(-1));
    const index = number - base;
    return index >= 0 && index < options.length ? index : refuse(`from ${base} to ${options.length - 1 + base}`);
  }
  // Among labels, a stray number could be a place as well as a text.
  const text = style === "labels" && asNumber(answer) !== undefined ? undefined : byText(answer);
  const index = style === "option text" ? (text ?? byLabel(answer)) : (byLabel(answer) ?? text);
  return index ?? refuse(`one of ${labels.join(", ")}, or the text of exactly one option`);
}

/** "B", "(b)", "B)" and "B." are one label. */
export function bareLabel(value: string): string {
  return value
    .normalize("NFKC")
    .replace(/^[\s(]+|[\s).]+$/g, "")
    .toUpperCase();
}

function byLabel({ value, options, labels = LETTERS.slice(0, options.length) }: Answer): number | undefined {
  return onlyIndex(labels, (label) => bareLabel(label) === bareLabel(value));
}

function byText({ value, options }: Answer): number | undefined {
  const loose = (text: string): string => text.normalize().replace(/\s+/g, " ").trim().toLowerCase();
  return (
    onlyIndex(options, (option) => option === value.trim()) ??
    onlyIndex(options, (option) => loose(option) === loose(value))
  );
}

function asNumber({ value, options }: Answer): number | undefined {
  const number = wholeNumber(value);
  return number !== undefined && number >= 0 && number <= options.length ? number : undefined;
}

function wholeNumber(value: string): number | undefined {
  const number = Number(value.normalize("NFKC"));
  return value.trim() !== "" && Number.isInteger(number) ? number : undefined;
}

function onlyIndex(values: string[], matches: (value: string) => boolean): number | undefined {
  return values.filter(matches).length === 1 ? values.findIndex(matches) : undefined;
}
