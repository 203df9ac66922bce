/** Splits a special token's text so that no tokenizer finds it. Half of a surrogate pair is in no request's UTF-8. */
export const SHIELD = "\uDFFF";
const SHIELDS = new RegExp(SHIELD, "gu");

export const hasShield = (text: string): boolean => text.search(SHIELDS) >= 0;
export const splitAtShields = (text: string): string[] => text.split(SHIELDS);
export const unshielded = (text: string): string => text.replace(SHIELDS, "");

/** A pattern for any of the texts, the longest first. */
export function anyOf(texts: string[]): string {
  const escaped = texts.map((text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  return escaped.sort((a, b) => b.length - a.length).join("|") || "(?!)";
}

/** Puts a shield after the first character of each of these tokens, wherever a text spells one out. */
export function shielding(tokens: string[]): (text: string) => string {
  const starts = new RegExp(`(?=${anyOf(tokens.filter((token) => [...token].length > 1))}).`, "gsu");
  return (text) => text.replace(starts, `$&${SHIELD}`);
}
