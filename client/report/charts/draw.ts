import * as Plot from "@observablehq/plot";
// The same library in one file, which loads in half the time.
import { parseHTML } from "linkedom/worker";

export interface Chart {
  title: string;
  svg: string;
}

/** How one method looks in every chart. Its symbol and dashes tell it apart without its colour. */
export interface Look {
  colour: string;
  symbol: Plot.SymbolName;
  dashes: string;
}

export type Looks = (method: string) => Look;

const SYMBOLS: Plot.SymbolName[] = ["circle", "square", "triangle", "diamond", "star", "cross", "wye"];
const DASHES = ["none", "7 3", "2 3", "9 3 2 3", "12 4"];
const COLOURS = 6;

export const MUTED = "var(--muted)";
export const UNSTEERED_LOOK: Look = { colour: "var(--unsteered)", symbol: "plus", dashes: "none" };

export function looksFor(methods: string[]): Looks {
  return (method) => {
    const index = methods.indexOf(method);
    const [symbol, dashes] = [SYMBOLS[index % SYMBOLS.length], DASHES[index % DASHES.length]];
    return { colour: `var(--series-${index % COLOURS})`, symbol, dashes };
  };
}

/** About how wide the longest label is, in pixels. No browser is here to measure it. */
export function widthOf(labels: string[]): number {
  const width = (label: string): number => [...label].reduce((sum, letter) => sum + (letter > "⺀" ? 13 : 7.2), 0);
  return Math.ceil(Math.max(0, ...labels.map(width)));
}

const { document } = parseHTML("<!doctype html><html></html>");

/** Draws a plot as SVG text. Its title and subtitle are inside, so that a saved chart explains itself. */
export function draw(title: string, subtitle: string, options: Plot.PlotOptions & { width: number }): Chart {
  const { marginLeft = 44, marginRight = 14, marginTop = 52 } = options;
  const heading = { frameAnchor: "top-left", dx: 4 - marginLeft } as const;
  const plot = Plot.plot({
    document,
    className: "plot",
    ...options,
    width: Math.max(options.width, 1.1 * widthOf([title]), 0.9 * widthOf([subtitle])),
    marginLeft,
    marginRight,
    marginTop,
    color: { type: "identity" },
    marks: [
      ...(options.marks ?? []),
      Plot.text([title], { ...heading, dy: 6 - marginTop, fontSize: 13, fontWeight: 600 }),
      Plot.text([subtitle], { ...heading, dy: 24 - marginTop, fontSize: 11, fill: MUTED }),
    ],
  });
  plot.setAttribute("font-size", "12");
  // The page has one style sheet for all of its charts.
  plot.querySelector("style")?.remove();
  return { title, svg: plot.outerHTML };
}
