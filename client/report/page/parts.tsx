import type { ComponentChildren, JSX } from "preact";
import type { Chart } from "../charts/draw.js";
import { type Cell, cellText, isNumeric, longGrid, type Table } from "../tables/table.js";
import { span } from "../wording.js";

export function Note({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="note">{children}</p>;
}

interface ChartsProps {
  charts: Chart[];
  /** Starts each saved file's name. */
  of: string;
  /** Said in place of the charts if there are none. */
  otherwise?: string;
}

export function Charts({ charts, of, otherwise }: ChartsProps): JSX.Element {
  if (charts.length === 0) return <p class="empty">{otherwise}</p>;
  const fileName = (title: string): string => `${of} ${title}`.match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "chart";
  return (
    <div class="charts">
      {charts.map(({ title, svg }) => (
        <figure key={title} aria-label={`${of}: ${title}`} data-name={fileName(title)}>
          {/* Plot built this markup from DOM nodes, so the text in it is already escaped. */}
          <div dangerouslySetInnerHTML={{ __html: svg }} />
          <button type="button" class="needs-script" aria-label={`Save as SVG: ${title}`}>
            ↓ SVG
          </button>
        </figure>
      ))}
    </div>
  );
}

/** Without the model and the task, which the page has already named. */
export function DataTable({ table }: { table: Table }): JSX.Element | null {
  if (table.rows.length === 0) return null;
  const grid = longGrid(table);
  const columns = [...grid.columns.keys()].slice(2);
  const align = (column: number): string | undefined => (isNumeric(grid, column) ? "number" : undefined);
  return (
    <div class="card" data-table={table.name}>
      <h4>{table.title}</h4>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column} scope="col" class={align(column)}>
                {grid.columns[column].heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {grid.rows.map((row, index) => (
            <tr key={index}>
              {columns.map((column) => (
                <td key={column} class={align(column)}>
                  <CellContent cell={row[column]} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {table.notes.map((note) => (
        <Note key={note}>{note}</Note>
      ))}
    </div>
  );
}

function CellContent({ cell }: { cell: Cell }): JSX.Element | string {
  if (typeof cell !== "object" || !cell.interval) return cellText(cell);
  return (
    <>
      {cell.show(cell.value)} <small>{span(cell.interval, cell.show)}</small>
    </>
  );
}
