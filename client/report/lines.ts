import wrapAnsi from "wrap-ansi";

/** A space that has no width and is taken out again, so that a line may break there. */
const JOINT = "\u200b ";

/** The text in lines of at most so many characters. A longer name breaks after a hyphen, slash or underscore if it can. */
export function linesOf(text: string, characters: number): string[] {
  const words = text
    .split(/\s+/)
    .map((word) => (word.length > characters ? word.replace(/[-_/]/g, `$&${JOINT}`) : word));
  const wrapped = wrapAnsi(words.join(" "), Math.floor(characters), { hard: true });
  return wrapped.replace(/\u200b ?/g, "").split("\n");
}
