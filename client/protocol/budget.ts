import { SettingError } from "../base/errors.js";
import type { Settings } from "../settings/settings.js";

/** About how long a prompt is, with its template. */
export const TOKENS_PER_PROMPT = 100;

/** The most of a budget that the first round and the first look may take, if the stressors are to be measured. */
export const FIRST_SHARE = 0.8;
export const NO_ROOM = "the budget has no room";

/** At most what one more item costs under one intervention. An answer is written, read again, and judged. */
export function tokensPerItem({ maxTokens }: Settings, isWritten: boolean): number {
  return isWritten ? 3 * maxTokens + TOKENS_PER_PROMPT : 10;
}

/**
 * The tokens that `explore` may spend. It counts estimates and not what was decoded, so that a run which resumes from
 * its log makes the same choices.
 */
export class Budget {
  left = Infinity;

  constructor(private readonly total: number = Infinity) {}

  /** Takes out what must be done in any case: the fit, the search's first round and the verdict's first look. */
  setAside(tokens: number): void {
    this.left = this.total - tokens;
    if (this.left >= 0) return;
    throw new SettingError(
      "budget",
      `must be at least ${tokens} for these settings, got ${this.total}. To need fewer, lower --max-tokens or give --limit.`,
    );
  }

  spend(tokens: number): boolean {
    if (tokens > this.left) return false;
    this.left -= tokens;
    return true;
  }
}
