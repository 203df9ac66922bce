import { LETTERS, type Question, stemOf } from "./question.js";

const POINTS_AT_PLACES = new RegExp(
  [
    String.raw`\b(all|none|both|neither|either|any|each|one|two|some) (of )?(the |these |those )?(\w+ )?(above|below|preceding|foregoing|previous)\b`,
    String.raw`\b(the|as|see) above\b(?! \w)`,
    String.raw`^(all|none|both|neither|either) of (these|them|the (options|choices|answers))\b`,
    String.raw`\b(first|second|third|last|previous|next) (two |three )?(option|choice|answer)s?\b`,
    "以上|上述",
  ].join("|"),
  "i",
);
const LABEL = String.raw`\(?\b[A-J]\b\)?`;
const JOINS_LABELS = new RegExp(
  `${LABEL}(, | and | or | nor | & | \\+ |, and |, or )${LABEL}|\\b[Oo]nly ${LABEL}$|^${LABEL} only`,
);
const JOINS_SMALL_LABELS =
  /^(both |either |neither )?\(?[a-d]\)?(, \(?[a-d]\)?)*,? (and|or|nor|&) \(?[a-d]\)?( are \w+)?\.?$/i;
const NAMES_A_LABEL = /\(([A-J])\)|\b(?:[Oo]ption|[Cc]hoice|[Aa]nswer|[Cc]hoose|[Ss]elect|[Pp]ick) ["']?([A-J])\b/g;

/** Whether moving the options would change what the question means, as with "All of the above" or "Both A and B". */
export function dependsOnOrder(question: Question): boolean {
  const { options, hasUnclearEnd = false } = question;
  const stem = stemOf(question);
  const namesALabel = (text: string): boolean =>
    [...text.matchAll(NAMES_A_LABEL)].some(([, a, b]) => LETTERS.indexOf(a ?? b) < options.length);
  // Where the stem has a box A and a box B, "Both A and B" means those.
  const stemHasLetters = /\w [A-J]\b/.test(stem) && /\bB\b/.test(stem);
  return (
    hasUnclearEnd ||
    namesALabel(stem) ||
    options.some(
      ({ text }) =>
        POINTS_AT_PLACES.test(text) ||
        namesALabel(text) ||
        (!stemHasLetters && (JOINS_LABELS.test(text) || JOINS_SMALL_LABELS.test(text))),
    )
  );
}
