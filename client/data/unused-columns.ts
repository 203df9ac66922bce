import { quoted } from "../base/printable.js";
import type { Fields } from "./cells.js";
import { foldName } from "./named-columns.js";

const PROMPT_LIKE =
  /(instruction|input|context|prompt|system|history|passage|article|question|query|background|document|scenario|persona|message|conversation|preamble|prefix|option|choice)(s|text)?$/;

/** Finds the columns that look like part of the prompt, and whose text the model would never see. */
export class UnusedColumns {
  private readonly found = new Set<string>();
  private readonly isPromptLike = new Map<string, boolean>();

  /** `used` are the columns that the row was read from, and `shown` gives all of the text that the model sees. */
  examine(fields: Fields, used: string[], shown: () => string): void {
    for (const [name, value] of Object.entries(fields)) {
      if (!this.isPromptLike.has(name)) this.isPromptLike.set(name, PROMPT_LIKE.test(foldName(name)));
      if (!this.isPromptLike.get(name) || used.includes(name) || this.found.has(name)) continue;
      const texts = [value].flat().filter((one) => one !== null && one !== undefined);
      const isUnseen = (one: unknown): boolean =>
        typeof one === "object" || (typeof one === "string" && !shown().includes(one.trim()));
      if (texts.some(isUnseen)) this.found.add(name);
    }
  }

  /** `roles` are those of --columns that can add a column to this kind of prompt. */
  warnings(roles: string[]): string[] {
    const choices = roles.map((role) => `${role}=NAME`).join(" or ");
    return [...this.found].map(
      (name) =>
        `The column ${quoted(name)} looks like part of the prompt, but the model will not see it. To use it, give --columns ${choices}.`,
    );
  }
}
