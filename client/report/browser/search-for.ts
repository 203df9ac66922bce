// The page holds this function's text, so it can use nothing from outside its own body.

/** Matches text as the screen shows it, whatever its case and line breaks, and takes "-" for a minus sign. */
export function searchFor(words: string): (text: string) => boolean {
  const plain = (text: string): string => text.toLowerCase().replace(/\s+/g, " ").replaceAll("−", "-");
  const wanted = plain(words).trim();
  return (text) => wanted === "" || plain(text).includes(wanted);
}
