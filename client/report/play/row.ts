import type { Interval } from "../../evidence/resampler.js";
import type { Result } from "../../evidence/result.js";
import { rulesOf } from "../../readouts/parts.js";
import type { RunRecord } from "../../record/run-record.js";
import { definitionOf } from "../../vectors/operations.js";
import type { SteeringVector } from "../../vectors/steering-vector.js";
import { decisive, isPlainPrompt } from "../../verdict/decision.js";
import type { Strengths } from "../charts/strength-chart.js";
import { counted, level } from "../wording.js";

/** One row that the playground offers. */
export interface PlayRow {
  label: string;
  /** The names under which its vectors are served. A row of vectors that act together has several, each with its α. */
  models: string[];
  /** The first of those vectors. */
  vector: SteeringVector;
  judged?: { result: Result; run: RunRecord };
  /** The command that judges it. The page adds the settings that the reader has changed. */
  command: string;
}

const STEPS = 40;

/** Calibration's curve, or else the explored strengths at the row's layer, or else the one that was judged. */
export function strengthsOf({ vector: { calibration }, judged }: PlayRow): Strengths | undefined {
  const on = (readout: Result["readout"], items: number[], split: string, points: Strengths["points"]): Strengths => {
    const most = Math.max(...items);
    const noun = `${split} ${readout === "answer" ? "question" : "multiple-choice item"}`;
    const source = `On ${Math.min(...items) < most ? "up to " : ""}${counted(most, noun)}.`;
    return { name: rulesOf({ readout }).names.level, source, points: points.toSorted((a, b) => a.alpha - b.alpha) };
  };
  if (calibration) {
    const { readout, items, curve } = calibration;
    return on(readout, [items, ...curve.flatMap((point) => point.items ?? [])], "calibration", curve);
  }
  if (!judged) return undefined;
  const { task, method, layer, alpha } = judged.result;
  const explored = judged.run.explorations?.find((one) => one.task === task && one.method === method);
  const points = explored?.points.filter((point) => point.method === method && point.layer === layer);
  if (explored && points) {
    const sizes = points.map(({ items }) => items);
    return on(explored.readout, sizes, "calibration", points as Strengths["points"]);
  }
  const { readout, items, steered } = decisive(judged.result);
  return on(readout, [items.length], "test", [{ alpha: alpha as number, apc: steered.apc, broken: steered.broken }]);
}

/** The slider covers 0, all that was measured, and some way past the vector's own α. */
export function sliderOf(row: PlayRow): { domain: Interval; step: number } {
  const { alpha = 0 } = row.vector;
  const known = [0, 1.5 * alpha, ...(strengthsOf(row)?.points.map((point) => point.alpha) ?? [])];
  const [least, most] = definitionOf(row.vector).range ?? [-Infinity, Infinity];
  const ends = known.some(Boolean) ? [Math.min(...known), Math.max(...known)] : [-1, 1];
  const rough = (ends[1] - ends[0]) / STEPS;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([5, 2, 1].find((times) => times * unit <= rough) ?? 1);
  const [low, high] = [Math.floor(ends[0] / step + 1e-9), Math.ceil(ends[1] / step - 1e-9)].map((steps) =>
    Number((steps * step).toPrecision(6)),
  );
  return { domain: [Math.max(least, low), Math.min(most, high)], step: Number(step.toPrecision(1)) };
}

/** The prompt that the run compared with the row, and what it found. */
export function rivalOf({ judged }: PlayRow): { text: string; finding?: string } {
  if (!judged) return { text: "" };
  const { result, run } = judged;
  const { readout, controls, trust } = decisive(result);
  const row = run.results.find((one) => one.task === result.task && isPlainPrompt(one));
  const text = row?.systemPrompt ?? controls?.prompted?.instruction;
  if (text === undefined) {
    const asked = result.reduces ? undefined : run.tasks.find(({ name }) => name === result.task)?.instruction;
    return { text: asked ?? "" };
  }
  const figure = row ? decisive(row).steered.apc : (trust.promptedApc as number);
  return {
    text,
    finding: `In the run, this prompt's ${readout === "answer" ? "mean score" : "APC"} was ${level(figure)}.`,
  };
}
