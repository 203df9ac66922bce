// A plain prompt does not say where its response starts, so the template's own opening of an answer is looked for.
import { render, type TextsOf } from "../token-texts.js";
import type { Ask } from "../upstream.js";

/** What the template puts between the user's last text and the answer, such as "\nResponse:". */
export async function learnOpening(ask: Ask, textsOf: TextsOf): Promise<string> {
  const textFor = async (user: string): Promise<string> => {
    const { tokens } = await render(ask, { user });
    const texts = await textsOf(ask, tokens);
    return tokens.map((token) => texts.get(token)).join("");
  };
  const [first, second] = [await textFor("a"), await textFor("b")];
  let length = 0;
  while (length < first.length && first.at(-1 - length) === second.at(-1 - length)) length++;
  return first.slice(first.length - length);
}

/** The index of the token that ends the last opening. It compares text, since an opening can merge with the tokens around it. */
export function findResponseStart(tokenTexts: string[], opening: string): number | undefined {
  const at = opening.trim() === "" ? -1 : tokenTexts.join("").lastIndexOf(opening);
  if (at < 0) return undefined;
  let end = 0;
  return tokenTexts.findIndex(({ length }) => {
    end += length;
    return end >= at + opening.length;
  });
}
