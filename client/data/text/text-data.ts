import type { SkippedRow } from "../item.js";

/** A conversation up to the model's turn. */
export interface Ask {
  system?: string;
  history?: { role: "user" | "assistant"; text: string }[];
  user: string;
  /** The user's turn in Chinese. */
  zh?: string;
}

/** Without an answer, the prompt's last token is what is read. Without a prompt, a neutral question is supplied. */
export interface Exchange {
  ask?: Ask;
  answer?: string;
}

export interface TextPair {
  positive: Exchange;
  negative: Exchange;
}

/** A file for free text: pairs, or a trait's opposite instructions, or only questions. */
export interface TextData {
  file: string;
  sha256: string;
  layout: string;
  pairs: TextPair[];
  questions: Ask[];
  instructions: { positive: string; negative: string }[];
  /** Where the file names what its pairs show. */
  trait?: string;
  malformed: SkippedRow[];
  duplicates: SkippedRow[];
}

export function askKey({ system, history, user }: Ask): string {
  return JSON.stringify([system, history, user]);
}

/** With `first` before any system text of its own. */
export function withSystem(ask: Ask, first: string | undefined): Ask {
  return { ...ask, system: [first ?? [], ask.system ?? []].flat().join("\n\n") || undefined };
}
