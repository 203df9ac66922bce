import type { JSX } from "preact";
import type { Chart } from "../charts/draw.js";
import { type HeatCell, type HeatMap, hueOf, NO_CELL, opacityOf } from "../charts/heat-map.js";
import type { GridProps } from "./grid.js";
import { Grid, roomFor } from "./grid.js";
import { Empty, Note } from "./parts.js";
import { Defined } from "./terms.js";

interface ChartsProps {
  charts: (Chart | HeatMap)[];
  /** Starts each chart's label, and so its saved file's name. */
  of: string;
  /** Said in place of the charts if there are none. */
  otherwise?: string;
}

/** A figure's border and padding, and those of its map. */
const FRAME = 30;

export function Charts({ charts, of, otherwise }: ChartsProps): JSX.Element | null {
  if (charts.length === 0) return otherwise ? <Empty>{otherwise}</Empty> : null;
  const widths = charts.flatMap((chart) => ("rows" in chart ? widthOfMap(chart) : []));
  return (
    <div class="charts" style={{ "--chart": `${Math.max(300, ...widths)}px` }}>
      {charts.map((chart) => (
        <figure key={chart.title} aria-label={`${of}: ${chart.title}`}>
          {"rows" in chart && <MapTable map={chart} />}
          {/* Plot built this markup from DOM nodes, so the text in it is already escaped. */}
          <div hidden={"rows" in chart} dangerouslySetInnerHTML={{ __html: chart.svg }} />
          <button type="button" class="needs-script" aria-label={`Save as SVG: ${chart.title}`}>
            ↓ SVG
          </button>
        </figure>
      ))}
    </div>
  );
}

/** Maps stand side by side only where each has room for its columns. */
function widthOfMap(map: HeatMap): number {
  return FRAME + roomFor(gridOf(map));
}

function gridOf({ headings, rows }: HeatMap): GridProps {
  const shaded = (cell: HeatCell): JSX.Element | undefined =>
    cell === NO_CELL ? undefined : (
      <div
        class={cell.isMarked ? "heat marked" : "heat"}
        style={{ background: `color-mix(in srgb, ${hueOf(cell)} ${Math.round(100 * opacityOf(cell))}%, transparent)` }}
      >
        {cell.text} {cell.detail && <small>{cell.detail}</small>}
      </div>
    );
  return {
    headings,
    rows: rows.map(([label, cells]) => ({ cells: [label, ...cells.map(shaded)] })),
    isNumeric: (column) => column > 0,
    isEven: true,
  };
}

function MapTable({ map }: { map: HeatMap }): JSX.Element {
  return (
    <div class="map">
      <h4>
        <Defined text={map.title} />
      </h4>
      <Note>{map.subtitle}</Note>
      <Grid {...gridOf(map)} />
    </div>
  );
}
