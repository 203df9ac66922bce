import { FaithSteerError } from "../base/errors.js";
import { quoted } from "../base/printable.js";
import { LETTERS, MalformedRow } from "./question.js";
import type { AnswerBase } from "./reader-options.js";

/** An answer as its row gives it. What it means can depend on the rest of the file. */
export interface Answer {
  column: string;
  value: string;
  options: string[];
  /** The row's own names for its options, if it has any. */
  labels?: string[];
}

export type AnswerStyle = "labels" | "option text" | "numbers from 0" | "numbers from 1";

const STYLE_OF_BASE: Record<AnswerBase, AnswerStyle> = {
  0: "numbers from 0",
  1: "numbers from 1",
  text: "option text",
  label: "labels",
};

/**
 * Chooses one style for the whole file. Decided row by row, "2" could mean the second option in one row and an option's
 * text in the next. If a second style also fits most rows and gives other targets, the user must say which is meant.
 */
export function chooseAnswerStyle(file: string, answers: Answer[], base?: AnswerBase): AnswerStyle {
  if (typeof base === "string") return STYLE_OF_BASE[base];
  const ask = (doubt: string, choices: string): never => {
    throw new FaithSteerError(`${file}: ${doubt}. Say which with --answer-base ${choices}.`);
  };
  const numbers = answers.map((answer) => (byLabel(answer) === undefined ? asNumber(answer) : undefined));
  const hasZero = numbers.includes(0);
  const hasLast = numbers.some((number, index) => number === answers[index].options.length);
  const bases: (0 | 1)[] = base !== undefined ? [base] : hasZero === hasLast ? [0, 1] : [hasZero ? 0 : 1];
  const readings = [
    { base: "label" as AnswerBase, targets: answers.map(byLabel) },
    { base: "text" as AnswerBase, targets: answers.map(byText) },
    ...bases.map((first) => ({ base: first, targets: numbers.map((n) => (n === undefined ? n : n - first)) })),
  ].map((reading) => ({ ...reading, fits: reading.targets.filter((target) => target !== undefined).length }));
  if (base !== undefined && readings[2].fits > 0 && readings[2].fits >= readings[0].fits) return STYLE_OF_BASE[base];

  const [best, ...others] = readings.toSorted((a, b) => b.fits - a.fits);
  const disagreesAt = ({ targets }: (typeof readings)[number]): number =>
    targets.findIndex((target, i) => target !== undefined && (best.targets[i] ?? target) !== target);
  const rivals = others.filter((other) => other.fits > best.fits / 2 && disagreesAt(other) >= 0);
  if (rivals.length === 0) return STYLE_OF_BASE[best.base];
  const possible = [best, ...rivals].map((reading) => reading.base);
  if (possible.every((one) => typeof one === "number")) {
    const doubt = "the answers are numbers that could count from 0 or from 1";
    return ask(hasZero ? "some answers count from 0 and some from 1" : doubt, "0 or 1");
  }
  const { value, options } = answers[disagreesAt(rivals[0])];
  const styles = possible.map((one) => (one === "text" ? "the options' texts" : STYLE_OF_BASE[one]));
  return ask(
    `the answers could be ${styles.join(" or ")}, which differ for ${quoted(value)} among ${quoted(options)}`,
    possible.join(" or "),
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
  // Among labels, a stray number could be an option's position or its text, so it is refused.
  const text = style === "labels" && asNumber(answer) !== undefined ? undefined : byText(answer);
  const index = style === "option text" ? (text ?? byLabel(answer)) : (byLabel(answer) ?? text);
  return index ?? refuse(`one of ${labels.join(", ")}, or the text of exactly one option`);
}

/** "B", "(b)", "B)" and "B." are one label. */
export function bareLabel(value: string): string {
  // The look-behind keeps a long run of spaces from being scanned once for each of them.
  return value
    .normalize("NFKC")
    .replace(/^[\s(]+|(?<![\s).])[\s).]+$/g, "")
    .toUpperCase();
}

function byLabel({ value, options, labels = LETTERS.slice(0, options.length) }: Answer): number | undefined {
  return onlyIndex(labels, (label) => bareLabel(label) === bareLabel(value));
}

function byText({ value, options }: Answer): number | undefined {
  const loose = (text: string): string => text.normalize().replace(/\s+/g, " ").trim().toLowerCase();
  return (
    onlyIndex(options, (option) => option === value.trim()) ??
    onlyIndex(options, (option) => loose(option) === loose(value)) ??
    // A spreadsheet turns 2 into 2.0.
    onlyIndex(options, (option) => [option, value].every(isDecimal) && Number(option) === Number(value))
  );
}

function isDecimal(text: string): boolean {
  return /^-?\d{1,12}(\.\d+)?$/.test(text.trim());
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
