/** Spells out control and text-direction characters, so that a file's text cannot drive a terminal. */
export function printable(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** A value as a message shows it: quoted, and short. */
export function quoted(value: unknown): string {
  let shown = 0;
  const shorten = (_: string, inner: unknown): unknown => {
    // What is past the cut is never visited, so no nesting can overflow the stack.
    if (++shown > 80) return "…";
    return typeof inner === "bigint" ? Number(inner) : inner;
  };
  const text = JSON.stringify(value, shorten) ?? "nothing";
  return printable(text.length > 80 ? `${text.slice(0, 79)}…` : text);
}
