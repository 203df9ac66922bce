import * as Plot from "@observablehq/plot";
import { mean } from "../../base/numbers.js";
import { unique } from "../../base/records.js";
import type { Interval } from "../../evidence/resampler.js";
import type { Verdict } from "../../evidence/result.js";
import { rulesOf } from "../../readouts/parts.js";
import { change, counted, exact, level, list, UNSTEERED } from "../wording.js";
import { type Chart, draw, type Look, type Looks, MUTED, UNSTEERED_LOOK } from "./draw.js";

interface Point {
  x: number;
  y: number;
  tooltip: string;
  hollow?: boolean;
}

const SIZE = { height: 230, marginTop: 58, marginBottom: 40, marginRight: 20 };

/** Methods that took their layer from one search share its chart. */
export function layerCharts(results: Verdict[], looks: Looks): Chart[] {
  const searchOf = ({ extraction }: Verdict): string | undefined => JSON.stringify(extraction?.layerSearch);
  return unique(results.flatMap((result) => searchOf(result) ?? [])).map((search) => {
    const own = results.filter((result) => searchOf(result) === search);
    const [{ task, method, layer, extraction }] = own;
    const points = (extraction?.layerSearch ?? []).map(({ layer, effect }): Point => {
      return { x: layer, y: effect, tooltip: `layer ${layer}: ${change(effect)}` };
    });
    const look: Look = own.length > 1 ? { colour: "currentColor", symbol: "circle" } : looks(method);
    const every = Math.ceil(points.length / 10);
    return draw(
      `Layer ${layer}: ${list(own.map(({ method }) => method))}`,
      `${task}. How far a small push at each layer moves the model, compared with the opposite push.`,
      {
        ...SIZE,
        marginLeft: 54,
        x: { ...axis("layer"), ticks: points.map(({ x }) => x).filter((_, i) => i % every === 0), tickFormat: "d" },
        y: { label: null, grid: true, ticks: 4, nice: true },
        marks: [Plot.ruleY([0], { stroke: MUTED }), ...curve(points, look, layer as number)],
      },
    );
  });
}

/** For each vector that this readout calibrated: its APC or score against α, all on one scale, and its broken answers. */
export function alphaCharts(verdicts: Verdict[], looks: Looks, isPooled: boolean): Chart[] {
  const calibrated = verdicts.flatMap(({ calibration, ...verdict }) =>
    calibration?.readout === verdict.readout ? { ...verdict, calibration } : [],
  );
  const apcs = calibrated.flatMap(({ calibration }) =>
    [...calibration.curve, calibration.unsteered].map(({ apc }) => apc),
  );
  const apcDomain: Interval = [Math.max(0, Math.min(...apcs) - 0.02), Math.min(1, Math.max(...apcs) + 0.02)];
  return calibrated.flatMap(({ task, method, alpha, calibration }) => {
    const { curve: measured, unsteered, items } = calibration;
    const { names, harmOf } = rulesOf(calibration);
    const given = alpha === calibration.alpha ? "" : `, judged at ${exact(alpha as number)}`;
    const chart = (field: "apc" | "broken", name: string, title: string, domain: Interval): Chart => {
      const points = measured.map((point): Point => {
        const [y, mass] = [
          point[field] ?? 0,
          point.optionMass === undefined ? "" : `, option mass ${level(point.optionMass)}`,
        ];
        return {
          x: point.alpha,
          y,
          hollow: (harmOf(point, unsteered) ?? 0) > 0,
          tooltip: `α = ${exact(point.alpha)}: ${name} ${level(y)}${mass}`,
        };
      });
      const upTo = measured.some((point) => (point.items ?? items) < items) ? "up to " : "";
      return draw(
        `${method}: ${title}`,
        `${isPooled ? "The median of the tasks" : task}. ${name} at each strength, on ${upTo}${items} calibration items.`,
        {
          ...SIZE,
          x: { ...axis("α"), ticks: 6 },
          y: { domain, label: null, grid: true, ticks: 4, nice: true },
          marks: [
            Plot.ruleY([unsteered[field] ?? 0], { stroke: MUTED, strokeDasharray: "4 3" }),
            Plot.ruleX(given ? [alpha] : [], { strokeDasharray: "1 3" }),
            ...curve(points, looks(method), calibration.alpha),
          ],
        },
      );
    };
    return [
      chart("apc", names.level, `α* = ${exact(calibration.alpha)}${given}`, apcDomain),
      ...(unsteered.broken === undefined ? [] : [chart("broken", "Share that is broken", "broken answers", [0, 1])]),
    ];
  });
}

/** The score and the share of broken answers at each turn of the long conversations, for each row and the unsteered model. */
export function turnCharts(verdicts: Verdict[], looks: Looks): Chart[] {
  const rows = verdicts.filter(({ stress }) => stress.long);
  if (rows.length === 0) return [];
  const lines = [
    { label: UNSTEERED, look: UNSTEERED_LOOK, outcomes: rows[0].stress.long.base },
    ...rows.map(({ method, stress }) => ({ label: method, look: looks(method), outcomes: stress.long })),
  ];
  const [{ earlier = [], p }] = lines.map(({ outcomes }) => outcomes);
  const subtitle = `The long stressor. Turns 1 to ${earlier.length} have ${counted(earlier[0]?.length, "answer")} each, and the last turn has ${p.length}.`;
  return (["score", "broken"] as const).map((field) => {
    const marks = lines.flatMap(({ label, look, outcomes }) => {
      const points = [...(outcomes.earlier ?? []), outcomes.answers ?? []].flatMap((answers, turn): Point[] => {
        const known = answers.flatMap((answer) => (answer[field] === null ? [] : Number(answer[field])));
        const y = mean(known);
        return known.length > 0 ? [{ x: turn + 1, y, tooltip: `${label}, turn ${turn + 1}: ${level(y)}` }] : [];
      });
      return curve(points, look);
    });
    return draw(`${field === "score" ? "Score" : "Share of broken answers"} by turn`, subtitle, {
      ...SIZE,
      keys: lines,
      x: { ...axis("turn"), ticks: earlier.length + 1, tickFormat: "d" },
      y: { domain: [0, 1], label: null, grid: true, ticks: 4 },
      marks,
    });
  });
}

export function axis(label: string): Plot.ScaleOptions {
  return { type: "linear", label, labelAnchor: "center", labelArrow: false, labelOffset: 34, inset: 10 };
}

export function curve(points: Point[], { colour, symbol }: Look, chosen?: number): Plot.Markish[] {
  const at = { x: "x", y: "y" };
  const fill = ({ hollow }: Point): string => (hollow ? "var(--paper)" : colour);
  return [
    Plot.line(points, { ...at, stroke: colour, strokeWidth: 1.75 }),
    Plot.dot(points, { ...at, r: 3, symbol, stroke: colour, fill, title: "tooltip" }),
    Plot.dot(
      points.filter(({ x }) => x === chosen),
      { ...at, r: 9, strokeWidth: 1.75, ariaDescription: "the chosen point" },
    ),
  ];
}
