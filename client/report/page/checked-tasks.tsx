import type { JSX } from "preact";
import type { CheckedTask } from "../../evidence/evidence.js";
import type { Verdict } from "../../evidence/result.js";
import { counted } from "../wording.js";
import { Grid } from "./grid.js";
import { Folded, Note } from "./parts.js";
import { Said } from "./written.js";

const MOST_UNFOLDED = 5;

/** Each checked task that the unsteered model solved and the row did not. */
export function BrokenTasks({ verdict: { method, checks } }: { verdict: Verdict }): JSX.Element {
  const tasks = checks?.tasks ?? [];
  const solved = (side: "base" | "steered"): number => tasks.filter((task) => task[side].solved).length;
  const broken = tasks.filter(({ base, steered }) => base.solved && !steered.solved);
  const gained = tasks.filter(({ base, steered }) => !base.solved && steered.solved).length;
  const gridOf = (some: CheckedTask[]): JSX.Element => (
    <Grid
      headings={["Task", "Unsteered, solved", `${method}, not solved`]}
      rows={some.map(({ question, kind, base, steered }) => ({
        cells: [
          <>
            {kind && <small>{kind}</small>}
            <Said text={question} />
          </>,
          <Said key="base" {...base} />,
          <Said key="steered" {...steered} />,
        ],
      }))}
      columnWidths={() => 200}
    />
  );
  const rest = broken.slice(MOST_UNFOLDED);
  return (
    <div class="card written">
      <h4>{method}</h4>
      <Note>
        {`Of ${counted(tasks.length, "task")}, the unsteered model solves ${solved("base")} and ${method} solves ${solved("steered")}. `}
        {solved("base") === 0
          ? "With none solved to begin with, these tasks cannot show any harm."
          : `It breaks ${broken.length || "none"}${gained > 0 ? `, and solves ${gained} that the unsteered model does not` : ""}.`}
      </Note>
      {broken.length > 0 && gridOf(broken.slice(0, MOST_UNFOLDED))}
      {rest.length > 0 && <Folded summary={`${counted(rest.length, "more broken task")}`}>{gridOf(rest)}</Folded>}
    </div>
  );
}
