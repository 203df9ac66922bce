import * as Plot from "@observablehq/plot";
import type { Interval } from "../../verdict/resampler.js";
import type { Result } from "../../verdict/result.js";
import { change, exact, level, list, unique } from "../wording.js";
import { type Chart, draw, type Look, type Looks, MUTED } from "./draw.js";

interface Point {
  x: number;
  y: number;
  tooltip: string;
  hollow?: boolean;
}

const SIZE = { height: 230, marginTop: 58, marginBottom: 40, marginRight: 20 };

/** Methods that took their layer from one search share its chart. */
export function layerCharts(results: Result[], looks: Looks): Chart[] {
  const searchOf = ({ extraction }: Result): string | undefined => JSON.stringify(extraction?.layerSearch);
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
      `${task}: APC at relative α = 0.1 less APC at −0.1`,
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

/** One for each calibrated vector, all on one APC scale. */
export function alphaCharts(results: Result[], looks: Looks, isPooled: boolean): Chart[] {
  const apcs = results.flatMap(({ calibration }) =>
    [...(calibration?.curve ?? []), calibration?.unsteered ?? []].flat().map(({ apc }) => apc),
  );
  const domain: Interval = [Math.max(0, Math.min(...apcs) - 0.02), Math.min(1, Math.max(...apcs) + 0.02)];
  return results.flatMap(({ task, method, alpha, calibration }) => {
    if (!calibration) return [];
    const unsteered = calibration.unsteered ?? calibration.curve.find((point) => point.alpha === 0);
    const points = calibration.curve.map(({ alpha, apc, optionMass }): Point => {
      const mass = optionMass === undefined ? "" : `, option mass ${level(optionMass)}`;
      const hollow = optionMass !== undefined && optionMass < (unsteered?.optionMass ?? 0) / 2;
      return { x: alpha, y: apc, hollow, tooltip: `α = ${exact(alpha)}: APC ${level(apc)}${mass}` };
    });
    const given = alpha === calibration.alpha ? "" : `, judged at ${exact(alpha as number)}`;
    const title = `${method}: α* = ${exact(calibration.alpha)}${given}`;
    return draw(title, `${isPooled ? "Tasks' median" : `${task}:`} APC on ${calibration.items} calibration items`, {
      ...SIZE,
      x: { ...axis("α"), ticks: 6 },
      y: { domain, label: null, grid: true, ticks: 4, nice: true },
      marks: [
        Plot.ruleY(unsteered ? [unsteered.apc] : [], { stroke: MUTED, strokeDasharray: "4 3" }),
        Plot.ruleX(given ? [alpha] : [], { strokeDasharray: "1 3" }),
        ...curve(points, looks(method), calibration.alpha),
      ],
    });
  });
}

/** The mean score and the share of broken answers against α, where that was calibrated on text. */
export function textCharts({ method, calibration }: Result, looks: Looks): Chart[] {
  if (!calibration?.onText) return [];
  return (["apc", "broken"] as const).map((field) => {
    const points = calibration.curve.map(
      ({ alpha, [field]: y = 0 }): Point => ({ x: alpha, y, tooltip: `α = ${exact(alpha)}: ${level(y)}` }),
    );
    return draw(
      `${method}: ${field === "apc" ? "mean score" : "share of broken answers"}`,
      `On ${calibration.items} calibration questions. Ring: α*. Dashed: unsteered.`,
      {
        ...SIZE,
        x: { ...axis("α"), ticks: 6 },
        y: { domain: [0, 1], label: null, grid: true, ticks: 4 },
        marks: [
          Plot.ruleY([calibration.unsteered?.[field] ?? 0], { stroke: MUTED, strokeDasharray: "4 3" }),
          ...curve(points, looks(method), calibration.alpha),
        ],
      },
    );
  });
}

function axis(label: string): Plot.ScaleOptions {
  return { type: "linear", label, labelAnchor: "center", labelArrow: false, labelOffset: 34, inset: 10 };
}

function curve(points: Point[], { colour, symbol }: Look, chosen: number): Plot.Markish[] {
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
