import type { ComponentChildren, JSX } from "preact";
import { sum } from "../../base/numbers.js";
import { chunks } from "../../base/records.js";
import { type Cell, cellText, isNumeric, longGrid, type Table, withoutRepeats } from "../tables/table.js";
import { span } from "../wording.js";
import { Grid, type GridProps, widthsOf } from "./grid.js";

export function Note({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="note">{children}</p>;
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

/** The content is beside the `details` and not in it, so that any browser prints it. */
export function Folded({ summary, children }: { summary: string; children: ComponentChildren }): JSX.Element {
  return (
    <>
      <details class="fold">
        <summary class="note">{summary}</summary>
      </details>
      <div>{children}</div>
    </>
  );
}

interface PickerProps {
  name: string;
  label: string;
  options?: [value: string | number, text: string][];
}

export function Picker({ name, label, options = [] }: PickerProps): JSX.Element {
  return (
    <label class="needs-script">
      {label}
      {/* A browser would otherwise restore its value after a reload, and tell no script. */}
      <select name={name} autocomplete="off">
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Search(): JSX.Element {
  return (
    <label>
      Search <input name="search" type="search" autocomplete="off" />
    </label>
  );
}

/** The room in a card at 1,024 pixels, and on A4. */
const LAPTOP_WIDTH = 920;

/** Without the model and the task, which the page has already named. One too wide for a laptop is set in parts. */
export function DataTable({ table: whole }: { table: Table }): JSX.Element | null {
  if (whole.rows.length === 0) return null;
  const table = withoutRepeats(whole);
  const grid = longGrid(table);
  const partOf = (columns: number[]): GridProps => ({
    headings: columns.map((column) => grid.columns[column].heading),
    rows: grid.rows.map((row) => ({ cells: columns.map((column) => cellContent(row[column])) })),
    isNumeric: (place) => isNumeric(grid, columns[place]),
  });
  const shown = [...grid.columns.keys()].slice(2);
  const keyCount = Object.keys(table.rows[0].keys).length - 1;
  const [keys, figures] = [shown.slice(0, keyCount), shown.slice(keyCount)];
  const count = Math.ceil(sum(widthsOf(partOf(shown))) / LAPTOP_WIDTH);
  return (
    <div class="card" data-table={table.name}>
      <h4>{table.title}</h4>
      {chunks(figures, Math.ceil(figures.length / count)).map((some) => (
        <Grid key={some[0]} {...partOf([...keys, ...some])} />
      ))}
      {table.notes.map((note) => (
        <Note key={note}>{note}</Note>
      ))}
    </div>
  );
}

export function cellContent(cell: Cell): JSX.Element | string | undefined {
  if (typeof cell !== "object" || !cell.interval) return cell && cellText(cell);
  return (
    <>
      {cell.show(cell.value)} <small>{span(cell.interval, cell.show)}</small>
    </>
  );
}
