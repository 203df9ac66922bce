import { titleOf } from "../../readouts/parts.js";
import { conditionsOf, findPrompts, hasPrompts } from "../conditions.js";
import { BYTE_ORDER_MARK, type CsvValue, csvLines } from "../tables/csv.js";
import type { Entry } from "../tables/entry.js";
import { repeatsOf } from "../tables/entry.js";
import type { NamedRun } from "./read-runs.js";

const HEADINGS = [
  ...["run", "model", "precision", "positions", "task", "method", "seed", "layer", "alpha", "kind", "condition"],
  ...["file", "row", "target", "p_before", "p_after", "correct_before", "correct_after", "question"],
  ...["answer_before", "answer_after", "fault_before", "fault_after"],
];

/** A line for each item under each condition, method and seed. It comes in pieces, since it can outgrow a string. */
export function* itemsCsv(entries: Entry[], runs: NamedRun[]): Generator<string> {
  yield BYTE_ORDER_MARK + csvLines([HEADINGS]);
  for (const entry of entries) {
    const { run, model, method, record } = entry;
    const sets = runs.find(({ name }) => name === run)?.prompts ?? [];
    for (const result of [entry.result, ...repeatsOf(entry)]) {
      const [task, { extraction }] = [titleOf(result), result];
      const [positions, alpha] = [result.positions ?? undefined, result.alpha ?? undefined];
      const layer = result.layers?.join(" ") ?? result.layer ?? undefined;
      const vector = [run, model, record.model.precision, positions, task, method, extraction?.seed, layer, alpha];
      for (const condition of conditionsOf(result)) {
        const { kind, name, items, before, after } = condition;
        const prompts = hasPrompts(condition) ? sets[findPrompts(sets, condition)]?.prompts : undefined;
        const lines = items.map(({ file, row }, i): CsvValue[] => [
          ...[...vector, kind, name, prompts?.[i].file ?? file, row, prompts?.[i].target],
          ...[before.p[i] ?? undefined, after.p[i] ?? undefined, before.correct?.[i], after.correct?.[i]],
          // Benchmarks' passages, once for each task and method, would be most of the file.
          kind === "capability" ? undefined : (prompts ?? after.answers)?.[i].question,
          ...(["text", "fault"] as const).flatMap((field) => [before, after].map(({ answers }) => answers?.[i][field])),
        ]);
        yield csvLines(lines);
      }
    }
  }
}
