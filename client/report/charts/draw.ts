import * as Plot from "@observablehq/plot";
// The same library in one file, which loads in half the time.
import { parseHTML } from "linkedom/worker";
import { linesOf } from "../lines.js";

export interface Chart {
  title: string;
  svg: string;
}

/** A chart of this width is still legible on a phone. */
export const CHART_WIDTH = 340;

/** How one method looks in every chart. Its symbol tells it apart without its colour. */
export interface Look {
  colour: string;
  symbol: Plot.SymbolName;
}

export type Looks = (method: string) => Look;

const SYMBOLS: Plot.SymbolName[] = ["circle", "square", "triangle", "diamond", "star", "wye", "hexagon"];
const COLOURS = 6;

export const MUTED = "var(--muted)";
export const UNSTEERED_LOOK: Look = { colour: "var(--unsteered)", symbol: "cross" };

export function looksFor(methods: string[]): Looks {
  return (method) => {
    const index = methods.indexOf(method);
    return { colour: `var(--series-${index % COLOURS})`, symbol: SYMBOLS[index % SYMBOLS.length] };
  };
}

/** About how wide the longest label is, in pixels. No browser is here to measure it. */
export function widthOf(labels: string[]): number {
  const width = (label: string): number => [...label].reduce((sum, letter) => sum + (letter > "⺀" ? 13 : 7.2), 0);
  return Math.ceil(Math.max(0, ...labels.map(width)));
}

const { document } = parseHTML("<!doctype html><html></html>");
const LINE_HEIGHT = 15;
/** The page puts its save button in the title's corner. */
const BUTTON_WIDTH = 56;

export interface Key {
  label: string;
  look: Look;
}

/** Sets the keys in lines, and gives each its place in pixels. */
function placeKeys(keys: Key[], width: number): (Key & { x: number; line: number })[] {
  let [x, line] = [0, 0];
  return keys.map(({ label: whole, look }) => {
    const [start, more] = linesOf(whole, (width - 32) / 7.2);
    const label = more ? `${start}…` : start;
    const size = widthOf([label]) + 24;
    if (x > 0 && x + size > width) [x, line] = [0, line + 1];
    x += size;
    return { label, look, x: x - size, line };
  });
}

/** Draws a plot as SVG text. Its title, subtitle and keys are inside, so that a saved chart explains itself. */
export function draw(
  title: string,
  subtitle: string,
  given: Plot.PlotOptions & { height: number; keys?: Key[] },
): Chart {
  const { keys = [], ...options } = given;
  const { width = CHART_WIDTH, marginLeft = 44, marginRight = 14 } = options;
  const [titles, subtitles] = [linesOf(title, (width - BUTTON_WIDTH) / 8.4), linesOf(subtitle, width / 6.2)];
  const placed = placeKeys(keys, width);
  const headingLines = titles.length + subtitles.length;
  const added = LINE_HEIGHT * (headingLines - 2 + (placed.at(-1)?.line ?? -1) + 1);
  const marginTop = (options.marginTop ?? 52) + added;
  const heading = { frameAnchor: "top-left", dx: 4 - marginLeft, lineHeight: 1.2 } as const;
  const plot = Plot.plot({
    document,
    className: "plot",
    ...options,
    width,
    height: options.height + added,
    marginLeft,
    marginRight,
    marginTop,
    color: { type: "identity" },
    marks: [
      ...(options.marks ?? []),
      Plot.text([titles.join("\n")], { ...heading, dy: 6 - marginTop, fontSize: 13, fontWeight: 600 }),
      Plot.text([subtitles.join("\n")], {
        ...heading,
        dy: 9 + LINE_HEIGHT * titles.length - marginTop,
        fontSize: 11,
        fill: MUTED,
      }),
      ...placed.flatMap(({ label, look: { colour, symbol }, x, line }) => {
        const [dx, dy] = [9 + x - marginLeft, 18 + LINE_HEIGHT * (headingLines + line) - marginTop];
        return [
          Plot.dot([0], { frameAnchor: "top-left", dx, dy, r: 3.5, symbol, fill: colour }),
          Plot.text([label], { frameAnchor: "top-left", dx: dx + 8, dy, lineAnchor: "middle" }),
        ];
      }),
    ],
  });
  plot.setAttribute("font-size", "12");
  // The page has one style sheet for all of its charts.
  plot.querySelector("style")?.remove();
  return { title, svg: plot.outerHTML };
}
