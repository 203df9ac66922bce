import { signed } from "../base/numbers.js";
import { unique } from "../base/records.js";
import type { Judged } from "../evidence/evidence.js";
import type { Interval } from "../evidence/resampler.js";
import type { Finding, Verdict } from "../evidence/result.js";
import { GATE_LABELS } from "../evidence/result.js";
import { isBeyondPaper } from "../readouts/parts.js";
import { layerLabel } from "../vectors/layers.js";
import { nameAction } from "../vectors/operations.js";
import { PAPER_STRESSORS } from "../wordings/stressors.js";

export type Show = (value: number) => string;

export const SIGNS = { pass: "✓", fail: "✗", incomplete: "?" };
export const UNSTEERED = "unsteered";

export const level: Show = (value) => (value < 0 ? signed(value, 3) : value.toFixed(3));
export const change: Show = (value) => signed(value, 3);
/** A setting such as α, which rounding would turn into another. */
export const exact: Show = (value) => `${value}`.replace(/^-/, "−");

/** A criterion's figure, and the way to show its interval. A failure that rounds to its bound gets more digits. */
export function showFinding({ value, bound, met, isChange }: Finding): { value: string; other: Show } {
  const show = isChange ? change : level;
  return {
    value: !met && show(value) === show(bound) ? exact(Number(value.toPrecision(6))) : show(value),
    other: show,
  };
}

/** Such as "1 gate" or "2 gates". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function span([low, high]: Interval, show: Show): string {
  return `[${show(low)}, ${show(high)}]`;
}

export function list(names: string[]): string {
  return new Intl.ListFormat("en-GB").format(names);
}

/** A name of several words, such as a trait, would run into the sentence around it. */
export function quoted(name: string): string {
  return /\s/.test(name) ? `“${name}”` : name;
}

export function profileOf({ profile }: Verdict): string {
  return profile.map((gate) => GATE_LABELS[gate].pass).join(" + ") || "No gate passed";
}

/** What a reader must know before quoting a verdict. */
export function marksOf(result: Verdict): string[] {
  const { customProtocol, capability } = result;
  const isDemonstration = capability?.benchmarks.some(({ demonstration }) => demonstration);
  return [
    ...(customProtocol ? ["custom protocol"] : []),
    ...(isDemonstration ? ["demonstration"] : []),
    ...(isBeyondPaper(result) ? ["beyond the paper"] : []),
  ];
}

/** The stressors that any of the results measured: the paper's in its order, then the user's own. */
export function stressorsOf(results: Verdict[]): string[] {
  const measured = results.flatMap(({ stress }) => Object.keys(stress));
  return unique([...PAPER_STRESSORS, ...measured]).filter((name) => measured.includes(name));
}

export function layersOf({ layer, layers }: Judged): string {
  return layer === null ? "" : layerLabel({ layer, layers });
}

/** What a row does to the model, in a few words. */
export function describeJudged(judged: Judged): string {
  const { systemPrompt, versus, combined, alpha } = judged;
  if (systemPrompt !== undefined && alpha === null) return `the system prompt “${systemPrompt}”`;
  if (versus) return `${versus.model} (${versus.precision}), unsteered`;
  if (combined)
    return `together: ${combined.map((part) => `${part.task}, ${part.method} (${describeJudged(part)})`).join("; ")}`;
  return [
    nameAction(judged),
    `${judged.layers ? "layers" : "layer"} ${layersOf(judged)}`,
    `α = ${exact(alpha as number)}`,
    judged.when && "only where its condition fires",
    systemPrompt && `with the system prompt “${systemPrompt}”`,
  ]
    .filter(Boolean)
    .join(", ");
}

export function describePositions(results: Verdict[]): string {
  const positions = unique(
    results.flatMap((result) => result.combined ?? result).flatMap(({ positions }) => positions ?? []),
  );
  const where = positions.map((one) => (one === "all" ? "on every token" : "on the tokens of the response"));
  return positions.length > 0
    ? `Steering acts ${where.join(" in some rows, and ")}${where.length > 1 ? " in others" : ""}.`
    : "";
}

/** On text the random vectors share the questions out and give one score, so there is no rank. */
export function describeRank({ trust, controls, scorer }: Verdict): string | undefined {
  if (!controls || scorer) return undefined;
  return trust.randomRank === null ? "n/a" : `${trust.randomRank} of ${controls.randomApc.length + 1}`;
}
