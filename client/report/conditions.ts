import { isDeepStrictEqual } from "node:util";
import type { Outcomes } from "../evidence/outcomes.js";
import type { Verdict } from "../evidence/result.js";
import type { PromptsId } from "../protocol/measure.js";
import { ownId } from "../protocol/measure.js";
import type { PromptSet } from "../record/prompt-file.js";
import { FEW_SHOT } from "../vectors/draws.js";

/** One list of items that a result scored twice. */
export interface ScoredCondition {
  kind: "clean" | "stress" | "draws" | "control" | "capability";
  name: string;
  prompts: PromptsId;
  items: { file: string; row: number }[];
  before: Outcomes;
  /** Steered, except in the prompting control, which has the instruction in place of the vector. */
  after: Outcomes;
}

/** Every per-item outcome that a verdict holds. */
export function conditionsOf(result: Verdict): ScoredCondition[] {
  const { task, items, base, steered, stress, fewShot, controls, capability } = result;
  const clean: PromptsId = ["clean", task];
  const conditions: ScoredCondition[] = [];
  const add = (kind: ScoredCondition["kind"], name: string, prompts: PromptsId, before: Outcomes, after: Outcomes) =>
    conditions.push({ kind, name, prompts, items, before, after });

  add("clean", "clean", clean, base, steered);
  for (const [name, stressed] of Object.entries(stress)) {
    add("stress", name, name === FEW_SHOT ? clean : ["stress", task, name], stressed.base, stressed);
  }
  for (const [share, outcomes] of Object.entries(fewShot)) add("draws", `${share} of the pairs`, clean, base, outcomes);
  if (controls?.swapped?.p.length) {
    const { base: before, places, ...after } = controls.swapped;
    const own = places?.map((place) => items[place]) ?? items;
    conditions.push({
      kind: "control",
      name: "options swapped",
      prompts: ["swapped", task],
      items: own,
      before,
      after,
    });
  }
  if (controls?.prompted) add("control", "prompting", ["instruction", task], base, controls.prompted);
  for (const { name, parts } of capability?.benchmarks ?? []) {
    for (const [index, part] of parts.entries()) {
      conditions.push({
        kind: "capability",
        name: parts.length > 1 ? `${name}: ${part.file}` : name,
        prompts: ["capability", name, `${index}`],
        items: part.rows.map((row) => ({ file: part.file, row })),
        before: part.base,
        after: part,
      });
    }
  }
  if (result.systemPrompt === undefined && !result.versus) return conditions;
  return conditions.map((one) =>
    one.prompts[0] === "instruction" ? one : { ...one, prompts: ownId(one.prompts, result.method) },
  );
}

/** Written answers come with their questions, so only choices have stored prompts. */
export function hasPrompts({ after }: ScoredCondition): boolean {
  return after.answers === undefined;
}

/** The place of a condition's prompts among the sets, or −1 if they are missing or are those of other items. */
export function findPrompts(sets: PromptSet[], { prompts, items }: ScoredCondition): number {
  const rows = (list: { row: number }[]): string => list.map(({ row }) => row).join();
  return sets.findIndex((set) => isDeepStrictEqual(set.id, prompts) && rows(set.prompts) === rows(items));
}
