import { range } from "../../base/numbers.js";
import { TERMS, type Term, termsIn } from "../terms.js";
import { wrap } from "./layout.js";

/** The meaning of each term that the text uses. Short of `room`, they run on, and then the last ones give way. */
export function legendFor(text: string, known: Term[] = [], room: number = Infinity): string[] {
  const meanings = termsIn(text)
    .filter((term) => !known.includes(term))
    // A meaning that starts with the term's full name needs no other.
    .map((term) => (/^\w+: /.test(TERMS[term]) ? TERMS[term] : `${term}: ${TERMS[term]}`));
  const choices = range(meanings.length).map((less) =>
    wrap(`${meanings.slice(0, meanings.length - less).join(". ")}.`),
  );
  const listed = meanings.flatMap((meaning) => wrap(`${meaning}.`));
  return [listed, ...choices].find(({ length }) => length <= room) ?? choices[0] ?? [];
}
