// OpenAI's two forms of log-probabilities.
import type { Part, Scored } from "./reply.js";

const PART_OF_CHARACTER = "\uFFFD";
/** JSON has no infinity. This is what OpenAI gives for a token that is ruled out. */
const RULED_OUT = -9999;

const finite = ({ logProb }: Scored): number | null => (logProb === -Infinity ? RULED_OUT : logProb);
const isWhole = ({ text }: Scored): boolean => !text.includes(PART_OF_CHARACTER);
/** Tokens that are parts of characters would all look alike, so they are named by their ids, as in vLLM. */
const nameOf = (token: Scored): string => (isWhole(token) ? token.text : `token_id:${token.token}`);

export function chatLogProbs({ tokens }: Part): object {
  const entry = (token: Scored): object => ({
    token: nameOf(token),
    logprob: finite(token),
    bytes: isWhole(token) ? [...Buffer.from(token.text)] : null,
  });
  const content = tokens.map((token) => ({ ...entry(token), top_logprobs: token.alternatives.map(entry) }));
  return { content, refusal: null };
}

/** Gives a function for the parts of one choice, in their order. */
export function completionLogProbs(): (part: Part) => object {
  const offsetsOf = textOffsets();
  return (part) => ({
    tokens: part.tokens.map(nameOf),
    token_logprobs: part.tokens.map(finite),
    top_logprobs: part.tokens.map((token) => (token.logProb === null ? null : likeliest(token))),
    text_offset: offsetsOf(part),
  });
}

/** Lists the alternatives and the token itself. If two tokens have the same text, the likelier one is kept. */
function likeliest(token: Scored): Record<string, number | null> {
  const byName = new Map<string, number | null>();
  for (const one of [...token.alternatives, token]) if (!byName.has(nameOf(one))) byName.set(nameOf(one), finite(one));
  return Object.fromEntries(byName);
}

/** Where each token starts in its choice's text, in code points. Parts of characters have the start of their run. */
function textOffsets(): (part: Part) => number[] {
  let [text, at, offset, isAdrift] = ["", 0, 0, false];
  const moveTo = (index: number): void => {
    offset += [...text.slice(at, index)].length;
    at = index;
    isAdrift = false;
  };
  return (part) => {
    text += part.text;
    return part.tokens.map((token) => {
      // After parts of characters, the next whole token is looked for.
      const found = isAdrift && isWhole(token) ? text.indexOf(token.text, at) : -1;
      if (found >= 0) moveTo(found);
      const start = offset;
      // A tokenizer may add a space before a text's first word.
      const own = at === 0 && !text.startsWith(" ") ? token.text.replace(/^ /, "") : token.text;
      const [certain] = own.split(PART_OF_CHARACTER);
      if (!isAdrift) {
        offset += [...certain].length;
        at += certain.length;
      }
      isAdrift ||= !isWhole(token);
      return start;
    });
  };
}
