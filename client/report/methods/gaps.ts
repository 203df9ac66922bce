import { groupBy, unique } from "../../base/records.js";
import type { Verdict } from "../../evidence/result.js";
import { list, quoted } from "../wording.js";

type Gaps = Pick<Verdict, "unmeasured" | "notApplicable">;

const KINDS = { unmeasured: "not measured", notApplicable: "not applicable" };

/** Exactly which results lack which stressors. */
export function describeGaps(gate: string, results: Verdict[]): string[] {
  return (Object.keys(KINDS) as (keyof Gaps)[]).flatMap((kind) => {
    const whoLacks = (name: string): string =>
      nameResults(
        results.filter((result) => Object.hasOwn(result[kind], name)),
        results,
      );
    const names = unique(results.flatMap((result) => Object.keys(result[kind])));
    return groupBy(names, (name) => [whoLacks(name)]).map(
      (same) => `${gate} lacks ${list(same)} (${KINDS[kind]}) for ${whoLacks(same[0])}.`,
    );
  });
}

/** Some of the results, in as few words as still leave no doubt which. */
export function nameResults(some: Verdict[], all: Verdict[]): string {
  if (some.length === all.length) return "every result";
  const rest = all.filter((result) => !some.includes(result));
  const [named, excepted] = [spellOut(some, all), `every result (except ${spellOut(rest, all)})`];
  return excepted.length < named.length ? excepted : named;
}

function spellOut(some: Verdict[], all: Verdict[]): string {
  const whole = (field: "task" | "method", among: Verdict[]): string[] =>
    unique(among.map((result) => result[field])).filter((name) =>
      all.every((result) => result[field] !== name || some.includes(result)),
    );
  const isSeveral = (task: string): boolean => some.filter((result) => result.task === task).length > 1;
  const byTask = whole("task", some).filter(isSeveral);
  const byMethod = whole("method", some);
  // Methods alone are the shortest, where they cover everything.
  const tasks = some.every(({ method }) => byMethod.includes(method)) ? [] : byTask;
  const rest = some.filter(({ task }) => !tasks.includes(task));
  const methods = whole("method", rest);
  return list([
    ...methods,
    ...rest.filter(({ method }) => !methods.includes(method)).map(({ method, task }) => `${method} on ${quoted(task)}`),
    ...(tasks.length > 0 ? [`every method on ${list(tasks.map(quoted))}`] : []),
  ]);
}
