import { signed } from "../base/numbers.js";
import type { Interval } from "../verdict/resampler.js";
import type { Result } from "../verdict/result.js";
import { GATE_LABELS } from "../verdict/wording.js";
import { PAPER_STRESSORS } from "../wordings/stressors.js";

export type Show = (value: number) => string;

export const UNSTEERED = "unsteered";

export const level: Show = (value) => (value < 0 ? signed(value, 3) : value.toFixed(3));
export const change: Show = (value) => signed(value, 3);
/** A setting such as α, which rounding would turn into another. */
export const exact: Show = (value) => `${value}`.replace(/^-/, "−");

export function span([low, high]: Interval, show: Show): string {
  return `[${show(low)}, ${show(high)}]`;
}

export function unique<T>(values: T[]): T[] {
  return [...new Set(values)];
}

export function list(names: string[]): string {
  return new Intl.ListFormat("en-GB").format(names);
}

export function profileOf({ profile }: Result): string {
  return profile.map((gate) => GATE_LABELS[gate].pass).join(" + ") || "No gate passed";
}

/** What a reader must know before quoting a verdict. */
export function marksOf({ customProtocol, capability }: Result): string[] {
  const isDemonstration = capability?.benchmarks.some(({ demonstration }) => demonstration);
  return [...(customProtocol ? ["custom protocol"] : []), ...(isDemonstration ? ["demonstration"] : [])];
}

/** The stressors that any of the results measured: the paper's in its order, then the user's own. */
export function stressorsOf(results: Result[]): string[] {
  const measured = results.flatMap(({ stress }) => Object.keys(stress));
  return unique([...PAPER_STRESSORS, ...measured]).filter((name) => measured.includes(name));
}

export function layersOf({ layer, layers = [layer] }: Result): string {
  return layers.join(", ");
}
