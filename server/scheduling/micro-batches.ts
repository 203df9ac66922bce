import type { Engine, MemoryRules, Run, Step, StepResult } from "../engine/step.js";

/**
 * Runs a step as micro-batches that llama.cpp will not cut or reorder, since the tap finds rows by their place. Exact
 * runs also go apart from the others. All are sent at once, so no later step comes between them.
 */
export async function runInMicroBatches(engine: Engine, step: Step): Promise<StepResult> {
  const { batches } = engine.limits;
  const kinds = [true, false]
    .map((exact) => [...step.runs.keys()].filter((run) => Boolean(step.runs[run].exact) === exact))
    .filter(({ length }) => length > 0);
  if (!batches && kinds.length === 1) return engine.run(step);
  const groups = batches ? kinds.flatMap((indices) => groupRuns(step.runs, indices, batches)) : kinds;
  const results = await Promise.all(
    groups.map((group, index) =>
      engine.run({ ...step, edits: index === 0 ? step.edits : [], runs: group.map((run) => step.runs[run]) }),
    ),
  );

  const whole: StepResult = { clean: true, readings: [], spans: [], kept: [] };
  for (const [index, result] of results.entries()) {
    const group = groups[index];
    // What came after it ran on a spoilt cache, and tells nothing.
    if (!result.clean) return { clean: false, nonFiniteRuns: result.nonFiniteRuns.map((run) => group[run]) };
    for (const [part, run] of group.entries()) {
      whole.readings[run] = result.readings[part];
      whole.spans[run] = result.spans[part];
      whole.kept[run] = result.kept[part];
    }
  }
  return whole;
}

/** The runs' indices, a list for each micro-batch. */
function groupRuns(runs: Run[], indices: number[], batches: MemoryRules["batches"]): number[][] {
  const order = indices.toSorted(
    (a, b) => runs[a].tokens.length - runs[b].tokens.length || runs[a].sequence - runs[b].sequence,
  );
  const follows = (run: Run, last: Run): boolean =>
    run.tokens.length === last.tokens.length && (batches === "equal runs" || run.sequence === last.sequence + 1);
  const groups: number[][] = [];
  for (const [place, run] of order.entries()) {
    if (place > 0 && follows(runs[run], runs[order[place - 1]])) groups[groups.length - 1].push(run);
    else groups.push([run]);
  }
  return groups;
}
