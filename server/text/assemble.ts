import type { TokenPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { PromptError } from "./prompt-error.js";

/** A rendered prompt that has not been tokenised yet. */
export interface Draft {
  /** The rendered prompt and the prefill. */
  text: string;
  /**
   * The prompt is tokenised once for each label, so the turns before its last are split off to be tokenised only once. The
   * parts are those turns, the rest of the prompt, and then that rest with the prefill and each label.
   */
  parts: string[];
}

export interface EncodedPrompt extends TokenPrompt {
  /** The rendered prompt and the prefill. */
  text: string;
}

/** Makes a prompt from the tokens of a draft's parts. Its tokens are all that come before a label's last token. */
export function assemble([head, ...tails]: number[][], labels: string[], bos: number | undefined): TokenPrompt {
  const [prompt, ...answers] = tails.map((tail) => {
    const tokens = head.concat(tail);
    return bos === undefined || tokens[0] === bos ? tokens : [bos, ...tokens];
  });
  const tokens = labels.length > 0 ? sharedTokens(labels, answers) : answers[0];
  if (tokens.length === 0) throw new PromptError("The prompt has no tokens. It needs at least 1.");
  // Where the prefill merges with the end of the prompt, the response starts at the merged token.
  const responseStart = Math.max(0, Math.min(commonLength(prompt, tokens), prompt.length - 1, tokens.length - 1));
  return { tokens, responseStart, labelTokens: labels.map((_, index) => answers[index][tokens.length]) };
}

/** The tokens that come before the last one, which alone must tell the answers apart. */
function sharedTokens(labels: string[], answers: number[][]): number[] {
  if (labels.includes("")) throw new PromptError(`labels[${labels.indexOf("")}] is empty.`);
  const length = answers[0].length - 1;
  answers.forEach((answer, index) => {
    const named = (other: number): string =>
      `The labels ${JSON.stringify(labels[other])} and ${JSON.stringify(labels[index])}`;
    if (answer.length !== length + 1 || commonLength(answer, answers[0]) < length) {
      throw new PromptError(
        `${named(0)} must differ in their last token only, but differ before it with this tokenizer.`,
      );
    }
    const twin = answers.findIndex((other) => other[length] === answer[length]);
    if (twin < index)
      throw new PromptError(`${named(twin)} must differ in their last token, but both end in ${answer[length]}.`);
  });
  return answers[0].slice(0, length);
}

function commonLength(first: number[], second: number[]): number {
  const difference = first.findIndex((token, index) => token !== second[index]);
  return difference < 0 ? first.length : difference;
}
