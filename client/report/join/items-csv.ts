import { conditionsOf, findPrompts } from "../conditions.js";
import { BYTE_ORDER_MARK, type CsvValue, csvLines } from "../tables/csv.js";
import type { Entry } from "../tables/entry.js";
import type { NamedRun } from "./read-runs.js";

const HEADINGS = [
  ...["run", "model", "precision", "positions", "task", "method", "seed", "layer", "alpha", "kind", "condition"],
  ...["file", "row", "target", "p_before", "p_after", "correct_before", "correct_after", "question"],
];

/** A line for each item under each condition, method and seed. It comes in pieces, since it can outgrow a string. */
export function* itemsCsv(entries: Entry[], runs: NamedRun[]): Generator<string> {
  yield BYTE_ORDER_MARK + csvLines([HEADINGS]);
  for (const { run, model, method, record, result: first } of entries) {
    const sets = runs.find(({ name }) => name === run)?.prompts ?? [];
    const repeats = record.repeats.filter((repeat) => repeat.task === first.task && repeat.method === first.method);
    for (const result of [first, ...repeats]) {
      const { task, extraction } = result;
      const [positions, alpha] = [result.positions ?? undefined, result.alpha ?? undefined];
      const layer = result.layers?.join(" ") ?? result.layer ?? undefined;
      const vector = [run, model, record.model.precision, positions, task, method, extraction?.seed, layer, alpha];
      for (const condition of conditionsOf(result)) {
        const { kind, name, items, before, after } = condition;
        const prompts = sets[findPrompts(sets, condition)]?.prompts;
        const lines = items.map(({ file, row }, i): CsvValue[] => [
          ...[...vector, kind, name, prompts?.[i].file ?? file, row, prompts?.[i].target],
          ...[before.p[i], after.p[i], before.correct[i], after.correct[i]],
          // Benchmarks' passages, once for each task and method, would be most of the file.
          kind === "capability" ? undefined : prompts?.[i].question,
        ]);
        yield csvLines(lines);
      }
    }
  }
}
