import { unique } from "../../base/records.js";
import { titleOf } from "../../readouts/parts.js";
import { type Entry, entriesOf } from "../tables/entry.js";
import { list } from "../wording.js";
import { type Aspect, aspectsOf, conflict } from "./aspects.js";
import type { NamedRun } from "./read-runs.js";

export interface Joined {
  entries: Entry[];
  /** Each way in which the runs are not comparable, in a sentence. */
  differences: string[];
  /** The same, short enough for the foot of each table. */
  caution?: string;
}

type Described = NamedRun & { aspects: Aspect[] };

/** Runs of one model share its column only if they agree on every aspect. Otherwise each keeps its name. */
export function joinRuns(given: NamedRun[]): Joined {
  const runs = given.map((run): Described => ({ ...run, aspects: aspectsOf(run) }));
  const columns: Described[][] = [];
  for (const run of runs) {
    const column = columns.find((members) => members.every((member) => areComparable(member, run)));
    if (column) column.push(run);
    else columns.push([run]);
  }

  const modelOf = ([{ record }]: Described[]): string => record.model.model;
  const entries = columns.flatMap((column) => {
    const isOnly = columns.filter((other) => modelOf(other) === modelOf(column)).length === 1;
    const model = isOnly ? modelOf(column) : `${modelOf(column)} [${column.map(({ name }) => name).join(", ")}]`;
    return tellMethodsApart(column.flatMap(({ record, name }) => entriesOf(record, name, model)));
  });

  const held = runs.flatMap(({ name, aspects }) => aspects.map((aspect) => ({ ...aspect, run: name })));
  const disputed = held.filter((aspect) => held.some((other) => conflict(aspect, other)));
  const names = unique(disputed.map(({ name }) => name));
  const differences = names.map((name) => {
    const own = disputed.filter((aspect) => aspect.name === name);
    const sides = unique(own.map(({ value }) => value)).map(
      (value) => `${value} in ${list(own.filter((aspect) => aspect.value === value).map(({ run }) => run))}`,
    );
    return `The runs differ in ${name}: ${sides.join("; ")}.`;
  });
  const caution = names.length > 0 ? `Not like for like: the runs differ in ${list(names)}.` : undefined;
  return { entries, differences, caution };
}

function areComparable(a: Described, b: Described): boolean {
  const isSameModel = a.record.model.fingerprint === b.record.model.fingerprint;
  return isSameModel && !a.aspects.some((aspect) => b.aspects.some((other) => conflict(aspect, other)));
}

/** A method that two runs tried on one task, perhaps at two strengths, is named with its run. */
function tellMethodsApart(entries: Entry[]): Entry[] {
  const isTwin = (a: Entry, b: Entry): boolean =>
    a !== b && a.method === b.method && titleOf(a.result) === titleOf(b.result);
  const repeated = entries.filter((a) => entries.some((b) => isTwin(a, b))).map(({ method }) => method);
  return entries.map((entry) =>
    repeated.includes(entry.method) ? { ...entry, method: `${entry.method} [${entry.run}]` } : entry,
  );
}
