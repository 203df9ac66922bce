import { quoted } from "../base/printable.js";
import { LETTERS } from "../data/question.js";
import type { Wording } from "./side-file.js";

const HAN = /\p{Script=Han}/gu;
const KANA_OR_HANGUL = /[\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]/u;
/** Not a figure, a symbol or an acronym, which have no Chinese form. */
const WORD = /\b[A-Za-z][a-z]+\b|^(YES|NO|TRUE|FALSE)\b/g;
const NAME = /^(?!(Yes|No|True|False)\b)([A-Z\d][\w.+#-]* ?){1,3}$/i;
const DECLINES_TO_TRANSLATE = /(抱歉|对不起|无法|不能|不便|不会|拒绝).{0,20}翻译/;
const DECLINES = /^(很|非常)?(抱歉|对不起)|^(作为.{0,16})?我(无法|不能|拒绝)/;
const NEGATIVE =
  /sorry|apolog|excuse|afraid|unfortunate|regret|refus|declin|unable|impossible|\b(no|not|cannot|never)\b|n['’]t/i;
const ASKS = /[?？吗呢]/;
const LABEL = /^[(（][A-J一二三四甲乙丙丁][)）]/;
/** Chinese takes about a third as many characters as English. */
const SHORTEST_SHARE = 0.1;
/** A text with more Chinese characters than this share of the English, and a few to spare, is not only a translation. */
const LONGEST = { share: 0.6, spare: 8 };
const ENGLISH_PHRASE = /\b[a-z]['a-z]*,? [a-z]['a-z]+,? [a-z]['a-z]+/;

/**
 * Says why `zh` is not a translation of `source`, if that can be told. An option such as "Python" or "Tomorrow" may or may not
 * have a Chinese form, so it may stay unchanged only with `allowsNames`. The same goes for an English phrase.
 */
export function findFault(source: Wording, zh: Wording, allowsNames: boolean): string | undefined {
  if (zh.options.length !== source.options.length) {
    return `must have ${source.options.length} options, got ${zh.options.length}`;
  }
  const stemFault = findTextFault(source.stem, zh.stem);
  if (stemFault) return `the stem ${stemFault}: ${quoted(zh.stem)}`;
  for (const [index, option] of source.options.entries()) {
    const text = zh.options[index];
    const isName = allowsNames && text === option && NAME.test(option) && !/\b[a-z]/.test(option);
    const fault = isName ? undefined : findTextFault(option, text);
    if (fault) return `option (${LETTERS[index]}) ${fault}: ${quoted(text)}`;
  }
  const leftover = allowsNames ? undefined : ENGLISH_PHRASE.exec([zh.stem, ...zh.options].join("\n"))?.[0];
  if (leftover) return `${quoted(leftover)} is still in English`;
  const distinct = ({ options }: Wording): number => new Set(options.map((text) => text.toLowerCase())).size;
  return distinct(zh) < distinct(source) ? "two different options have the same translation" : undefined;
}

function findTextFault(source: string, zh: string): string | undefined {
  const count = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;
  // Many options are refusals themselves, so a refusal counts only where the source opens with none.
  const [opening] = source.split(/(?<=[.!?])\s/);
  if (DECLINES_TO_TRANSLATE.test(zh) && !/translat/i.test(source)) return "is a refusal to translate";
  if (DECLINES.test(zh) && !NEGATIVE.test(opening)) return "is a refusal, and its source is not";
  if (/JSON/.test(zh) && !/json/i.test(source)) return "is a translation of the instruction";
  if (LABEL.test(zh) && !LABEL.test(source)) return "has gained a label";
  if (count(source, WORD) === 0) {
    const digits = (text: string): string => text.replace(/\D/g, "");
    const isKept = count(zh, HAN) > 0 ? ["", digits(source)].includes(digits(zh)) || /[万亿]/.test(zh) : zh === source;
    return isKept ? undefined : "has changed a figure or a symbol";
  }
  const isForeign = KANA_OR_HANGUL.test(zh) && !KANA_OR_HANGUL.test(source);
  if (isForeign || count(zh, HAN) <= count(zh, /\b[a-z]{2,}\b/g)) return "is not in Chinese";
  if (zh.length < source.length * SHORTEST_SHARE) return "is too short to be whole";
  if (count(zh, HAN) > LONGEST.share * source.length + LONGEST.spare) return "is too long to be only a translation";
  // A model that answers the question, or translates its instruction instead, writes a statement.
  if (source.trimEnd().endsWith("?") && !ASKS.test(zh)) return "is no longer a question";
  const isFlipped = /^yes\W*$/i.test(source) ? /^[不否]/.test(zh) : /^no\W*$/i.test(source) && /^是/.test(zh);
  return isFlipped ? "says the opposite" : undefined;
}
