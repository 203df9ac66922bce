import { InvalidField } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

/** How many bytes a TokenLogProb counts as. */
export const TOKEN_SCORE_BYTES = 48;

/** Counts what a call's prompts ask for, against the limits on one response and on all of them. */
export class OutputBudget {
  private total = 0;

  constructor(private readonly model: ServedModel) {}

  take(field: string, { residuals = 0, distributions = 0, tokenScores = 0 }): void {
    const { width, vocabularySize, limits } = this.model;
    const bytes = 4 * (residuals * width + distributions * vocabularySize) + TOKEN_SCORE_BYTES * tokenScores;
    // Outputs may fill half of a message, which leaves room for the scores and the framing.
    if (bytes > limits.messageBytes / 2) {
      throw new InvalidField(
        field,
        `must ask for at most ${limits.messageBytes / 2} bytes of outputs, got ${bytes}: ` +
          `${residuals} residuals, ${distributions} distributions and ${tokenScores} token scores`,
      );
    }
    this.total += bytes;
    if (this.total > limits.outputBytes) {
      throw new InvalidField(
        "prompts",
        `must ask for at most ${limits.outputBytes} bytes of outputs, got ${this.total} up to ${field}`,
      );
    }
  }
}
