import type { JSX } from "preact";
import { splitAtTerms, TERMS, termsIn } from "../terms.js";

export type Meaning = [name: string, meaning: string];

/** Text whose terms show their meaning under the pointer. */
export function Defined({ text }: { text: string }): JSX.Element {
  return (
    <>
      {splitAtTerms(text).map(({ text: piece, term }, index) =>
        term ? (
          <abbr key={index} title={TERMS[term]}>
            {piece}
          </abbr>
        ) : (
          piece
        ),
      )}
    </>
  );
}

/** A message that was written for a terminal. Its flags, and what it has in backticks, are set as code. */
export function Message({ text }: { text: string }): JSX.Element {
  return (
    <>
      {text.split(/(`[^`]+`|(?<![\w-])--[a-z][a-z-]*(?: (?:all|response|paper|\d+)\b)?)/).map((piece, index) =>
        index % 2 ? (
          <code key={index} class={piece.startsWith("--") ? "flag" : undefined}>
            {piece.replaceAll("`", "")}
          </code>
        ) : (
          <Defined key={index} text={piece} />
        ),
      )}
    </>
  );
}

/** The terms that some markup shows. The words of the model and of its users are not searched. */
export function meaningsIn(markup: string): Meaning[] {
  const text = markup.replace(/<p class="said">[^<]*/g, "").replace(/<[^>]*>/g, " ");
  return termsIn(text).map((term) => [term, TERMS[term]]);
}

/** It is there for touch screens and for paper, which have no pointer. */
export function Legend({ meanings }: { meanings: Meaning[] }): JSX.Element {
  return (
    <ul class="terms" aria-label="Terms">
      {meanings.map(([name, meaning]) => (
        <li key={name}>
          <dfn>{name}</dfn> {meaning}
        </li>
      ))}
    </ul>
  );
}
