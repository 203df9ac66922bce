/**
 * A shield is a character that is put inside a special token's text, so that no tokenizer finds the token there. It is half
 * of a surrogate pair, which UTF-8 cannot carry.
 */
export const SHIELD = "\uDFFF";
const SHIELDS = new RegExp(SHIELD, "gu");

export const hasShield = (text: string): boolean => text.search(SHIELDS) >= 0;
export const splitAtShields = (text: string): string[] => text.split(SHIELDS);
export const unshielded = (text: string): string => text.replace(SHIELDS, "");

/** Undoes what JSON makes of a shield. An even number of backslashes before it would make it a user's own text. */
export const unescapingShields = (json: string): string =>
  json.replace(/\\(?:\\|udfff)/g, (found) => (found === "\\\\" ? found : SHIELD));

/** A pattern for any of the texts, the longest first. */
export function anyOf(texts: string[]): string {
  const escaped = texts.map((text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  return escaped.sort((a, b) => b.length - a.length).join("|") || "(?!)";
}

/** Applies `shield` to every text and key within a value. */
export function shieldAll<T>(value: T, shield: (text: string) => string): T {
  if (typeof value === "string") return shield(value) as T;
  if (Array.isArray(value)) return value.map((inner) => shieldAll(inner, shield)) as T;
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [shield(key), shieldAll(inner, shield)])) as T;
}

/** Puts a shield after the first character of each of these tokens, wherever a text spells one out. */
export function shielding(tokens: string[]): (text: string) => string {
  const starts = new RegExp(`(?=${anyOf(tokens.filter((token) => [...token].length > 1))}).`, "gsu");
  return (text) => text.replace(starts, `$&${SHIELD}`);
}
