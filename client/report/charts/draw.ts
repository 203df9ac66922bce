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

const SYMBOLS: Plot.SymbolName[] = ["circle", "square", "triangle", "diamond", "star", "cross", "wye"];
const COLOURS = 6;

export const MUTED = "var(--muted)";
export const UNSTEERED_LOOK: Look = { colour: "var(--unsteered)", symbol: "plus" };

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

/** Draws a plot as SVG text. Its title and subtitle are inside, so that a saved chart explains itself. */
export function draw(title: string, subtitle: string, options: Plot.PlotOptions & { height: number }): Chart {
  const { width = CHART_WIDTH, marginLeft = 44, marginRight = 14 } = options;
  const [titles, subtitles] = [linesOf(title, (width - BUTTON_WIDTH) / 8.4), linesOf(subtitle, width / 6.2)];
  const added = LINE_HEIGHT * (titles.length + subtitles.length - 2);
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
    ],
  });
  plot.setAttribute("font-size", "12");
  // The page has one style sheet for all of its charts.
  plot.querySelector("style")?.remove();
  return { title, svg: plot.outerHTML };
}
