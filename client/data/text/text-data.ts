import { quoted } from "../../base/printable.js";
import type { SkippedRow } from "../item.js";

/** Where something was read from, for messages. */
export interface Source {
  file: string;
  row: number;
}

/** A conversation up to the model's turn. */
export interface Ask {
  system?: string;
  history?: { role: "user" | "assistant"; text: string }[];
  user: string;
  /** The user's turn in Chinese. */
  zh?: string;
  /** Asks from one conversation share a group. They are not independent, so they are split and resampled together. */
  group?: string;
  source?: Source;
}

/** A question for `generate`. `name` is for messages. */
export interface OpenQuestion extends Pick<Ask, "system" | "history"> {
  name: string;
  row?: number;
  question: string;
}

/** Without an answer, the prompt's last token is what is read. Without a prompt, a neutral question is supplied. */
export interface Exchange {
  ask?: Ask;
  answer?: string;
}

export interface TextPair {
  positive: Exchange;
  negative: Exchange;
  source?: Source;
}

/** A file for free text: pairs, or a trait's opposite instructions, or only questions. */
export interface TextData {
  file: string;
  sha256: string;
  layout: string;
  pairs: TextPair[];
  questions: Ask[];
  instructions: { positive: string; negative: string }[];
  /** The trait that the pairs show, if the file names one. */
  trait?: string;
  malformed: SkippedRow[];
  duplicates: SkippedRow[];
  /**
   * Present where the file has its own splits. `pairs` are then those of `train`, and `questions` are held out, so
   * nothing may be fitted on them.
   */
  splits?: { trainQuestions: Ask[]; testPairs: TextPair[] };
  /** What the reader left unused, such as a column that looks like part of the prompt. */
  warnings?: string[];
}

export function askKey({ system, history, user }: Ask): string {
  return JSON.stringify([system, history, user]);
}

/** Names an ask in a message: by its file and row where it has them, and otherwise by its text. */
export function nameAsk({ source, user }: Ask): string {
  return source ? `${source.file}, row ${source.row}` : `the question ${quoted(user)}`;
}
