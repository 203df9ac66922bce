import type { ComponentChildren, JSX } from "preact";
import { renderToString } from "preact-render-to-string";
import { sum } from "../../base/numbers.js";
import { widthOf } from "../charts/draw.js";
import { STACKING_WIDTHS } from "./style.js";
import { Defined } from "./terms.js";

export interface GridRow {
  /** The first one names the row. One is undefined where nothing was measured. */
  cells: ComponentChildren[];
  attributes?: Record<`data-${string}`, string | number>;
}

export interface GridProps {
  headings: string[];
  rows: GridRow[];
  /** The columns of figures, which are set right and never wrap. */
  isNumeric?: (column: number) => boolean;
  /** The least width of each column in pixels, where its text should not decide it. */
  columnWidths?: (column: number) => number;
  /** Gives all columns but the first one width. */
  isEven?: boolean;
}

const PADDING = 10;
/** Longer text wraps. */
const MOST = { heading: 82, text: 100 };

/** The least width of each column, in pixels. */
export function widthsOf({ headings, rows, isNumeric, columnWidths, isEven }: GridProps): number[] {
  const widths = headings.map((heading, column) => {
    const cells = rows.map(({ cells }) => cells[column]);
    return columnWidths?.(column) ?? leastWidth(heading, cells, isNumeric?.(column) ?? false);
  });
  return isEven ? widths.fill(Math.max(...widths.slice(1)), 1) : widths;
}

/** The width below which a table's rows are stacked. */
export function roomFor(props: GridProps, widths: number[] = widthsOf(props)): number {
  return STACKING_WIDTHS.find((width) => width >= sum(widths)) ?? Math.max(...STACKING_WIDTHS);
}

/** Every table of the page. Where its columns would not fit, each row becomes a block of labelled cells. */
export function Grid(props: GridProps): JSX.Element {
  const { headings, rows, isNumeric } = props;
  const widths = widthsOf(props);
  const step = roomFor(props, widths);
  const align = (column: number): string | undefined => (isNumeric?.(column) ? "number" : undefined);
  return (
    <div class="grid">
      <table class={`needs-${step}`} style={{ "--cell": `${Math.max(...widths.slice(1)) - PADDING}px` }}>
        <thead>
          <tr>
            {headings.map((heading, column) => (
              <th
                key={column}
                scope="col"
                class={align(column)}
                style={{ width: `${((100 * widths[column]) / sum(widths)).toFixed(1)}%` }}
              >
                <Defined text={heading} />
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ cells: [name, ...cells], attributes }, row) => (
            <tr key={row} {...attributes}>
              <th scope="row">{name}</th>
              {cells.map((cell, index) => (
                <td
                  key={index}
                  class={align(index + 1)}
                  data-label={cell === undefined ? undefined : headings[index + 1]}
                >
                  <div>{cell ?? "–"}</div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** An estimate, since the page must also fit on paper and with scripts off. */
function leastWidth(heading: string, cells: ComponentChildren[], isNumeric: boolean): number {
  const parts = cells.map((cell) =>
    renderToString(<div>{cell}</div>)
      .replace(/<(?!small)[^>]*>/g, "")
      .split("<small>"),
  );
  const text = Math.max(
    1.12 * widthOf(parts.map(([main]) => main.trim())),
    0.9 * widthOf(parts.flatMap((own) => own.slice(1))),
  );
  const headed = Math.min(MOST.heading, 4 + 1.12 * widthOf(heading.split(/[ -](?!\d)/)));
  return PADDING + Math.ceil(Math.max(headed, isNumeric ? text : Math.min(text, MOST.text)));
}
