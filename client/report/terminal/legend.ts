import { range } from "../../base/numbers.js";
import { TERMS, type Term, termsIn } from "../terms.js";
import { wrap } from "./layout.js";

/** The meaning of each term that the text uses, as one paragraph. The last ones give way if it then fits the `room`. */
export function legendFor(text: string, known: Term[] = [], room: number = Infinity): string[] {
  const meanings = termsIn(text)
    .filter((term) => !known.includes(term))
    // A meaning that starts with the term's full name needs no other.
    .map((term) => (/^\w+: /.test(TERMS[term]) ? TERMS[term] : `${term}: ${TERMS[term]}`));
  const choices = range(meanings.length).map((less) =>
    wrap(`${meanings.slice(0, meanings.length - less).join(". ")}.`),
  );
  return choices.find(({ length }) => length <= room) ?? choices[0] ?? [];
}
