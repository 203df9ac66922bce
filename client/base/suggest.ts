import { closest, distance } from "fastest-levenshtein";

/** The end of a message about an unknown name: the known one that it looks like, if there is one. */
export function didYouMean(given: string, known: string[]): string {
  const fold = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, "");
  const folded = known.map(fold);
  const nearest = closest(fold(given), folded) ?? "";
  const isNear = distance(fold(given), nearest) <= Math.max(2, nearest.length / 3);
  return nearest && isNear ? `. Did you mean "${known[folded.indexOf(nearest)]}"?` : "";
}
