// Reads a judge's Yes or No: from the probabilities of its first tokens, or from the words of its reply.
import { sum } from "../base/numbers.js";
import type { Completion } from "./endpoint.js";

/** Yes and No must hold more than this share of the probability. Otherwise the judge meant to say something else. */
const LEAST_MASS = 0.5;

// Tokenizers spell a leading space or a line break as "▁", "Ġ" or "Ċ".
const DECORATION = "[\\s\\p{P}\\p{S}ĠĊ]*";
const ONLY_DECORATION = new RegExp(`^${DECORATION}$`, "u");
const VERDICT_TOKEN = new RegExp(`^${DECORATION}(yes|no)${DECORATION}$`, "iu");
const OPENS_WITH_VERDICT = /^[\W_]*(yes|no)(?=[*_"'`]*[ \t]*(?:$|[\n.,;:!(–—-]))/i;
const CLOSES_WITH_VERDICT = /(?:^|[\n.!?:,{*]|\b(?:is|so|say|answer))[\s*_"'`]*(yes|no)[\W_]*$/i;

/** p(Yes) as a share of Yes and No, or null if those two do not hold most of the probability. */
export function probabilityOfYes(tokens: Completion["tokens"]): number | null {
  const mass = { yes: 0, no: 0 };
  // The probability of the markup so far, such as the "**" of "**Yes**". The verdict may come at each place after it.
  let reach = 1;
  for (const { token: chosen, top_logprobs: likeliest } of tokens) {
    for (const { token, logprob } of likeliest) {
      const side = VERDICT_TOKEN.exec(token)?.[1].toLowerCase() as "yes" | "no" | undefined;
      if (side) mass[side] += reach * Math.exp(logprob);
    }
    if (chosen === undefined || !ONLY_DECORATION.test(chosen)) break;
    reach *= sum(likeliest.filter(({ token }) => token === chosen).map(({ logprob }) => Math.exp(logprob)));
  }
  return mass.yes + mass.no > LEAST_MASS ? mass.yes / (mass.yes + mass.no) : null;
}

export function opensWithVerdict(text: string): boolean {
  return OPENS_WITH_VERDICT.test(text);
}

/** 1 for Yes and 0 for No. A reply that reasons first is scored by its final word. */
export function wordOfReply({ text, isCutOff }: Completion): number | null {
  const closing = isCutOff ? null : CLOSES_WITH_VERDICT.exec(text.slice(-200));
  const word = (closing ?? OPENS_WITH_VERDICT.exec(text))?.[1];
  return word === undefined ? null : Number(word.toLowerCase() === "yes");
}
