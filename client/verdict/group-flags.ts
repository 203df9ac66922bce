import { groupBy } from "../base/records.js";
import type { Flag, Result } from "../evidence/result.js";

export interface SharedFlag extends Flag {
  /** The methods that have it, or "" if all do. */
  who: string;
}

/** Each of one task's warnings once, the most widely shared first. */
export function groupFlags(results: Pick<Result, "method" | "flags">[]): SharedFlag[] {
  const raised = results.flatMap(({ method, flags }) => flags.map((flag) => ({ method, flag })));
  return groupBy(raised, ({ flag }) => [flag.message])
    .sort((a, b) => b.length - a.length)
    .map((own) => ({
      ...own[0].flag,
      who: own.length < results.length ? own.map(({ method }) => method).join(", ") : "",
    }));
}
