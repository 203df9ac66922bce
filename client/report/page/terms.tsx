import type { JSX } from "preact";
import { splitAtTerms, TERMS, termsIn } from "../terms.js";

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

/** The terms that some markup shows, for a finger and for paper, which have no pointer. */
export function Legend({ markup }: { markup: string }): JSX.Element | null {
  const terms = termsIn(markup.replace(/<[^>]*>/g, " "));
  if (terms.length === 0) return null;
  return (
    <ul class="terms" aria-label="Terms">
      {terms.map((term) => (
        <li key={term}>
          <dfn>{term}</dfn> {TERMS[term]}
        </li>
      ))}
    </ul>
  );
}
