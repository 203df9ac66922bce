import { gzipSync } from "node:zlib";
import type { ChoiceOutcomes, Outcomes } from "../../evidence/outcomes.js";
import type { Verdict } from "../../evidence/result.js";
import type { StoredPrompt } from "../../readouts/readout.js";
import type { PromptSet } from "../../record/prompt-file.js";
import { conditionsOf, findPrompts } from "../conditions.js";

export interface BrowsedCondition {
  label: string;
  /** What the second score had that the first lacked. */
  afterName: string;
  /** A place in `ItemData.prompts`. */
  prompts: number;
  /** Conditions with the same family share their items. */
  family: string;
  /** Each item's place in its family, where the condition has only some. */
  places?: number[];
  before: ChoiceOutcomes;
  after: ChoiceOutcomes;
}

export interface ItemData {
  prompts: StoredPrompt[][];
  /** For each task, its methods. None if it has no multiple-choice items. */
  tasks: { method: string; conditions: BrowsedCondition[] }[][];
}

const PREFIXES = {
  clean: "",
  stress: "stress: ",
  draws: "few-shot: ",
  control: "control: ",
  capability: "capability: ",
};

/** The item browser's data, as Base64 of gzipped JSON: a fraction of the size, and no item's text can end its element. */
export function packItemData(tasks: Verdict[][], sets: PromptSet[]): string {
  const bare = ({ p, correct }: Outcomes): ChoiceOutcomes => ({ p, correct }) as ChoiceOutcomes;
  const browsed = (result: Verdict): BrowsedCondition[] =>
    conditionsOf(result).map((condition) => {
      const prompts = findPrompts(sets, condition);
      if (prompts < 0) throw new Error(`no prompts were kept for ${condition.prompts.join(", ")}`);
      return {
        label: PREFIXES[condition.kind] + condition.name,
        afterName: condition.prompts[0] === "instruction" ? "prompted" : "steered",
        prompts,
        family: condition.kind === "capability" ? JSON.stringify(condition.prompts) : "test",
        places: condition.prompts[0] === "swapped" ? result.controls?.swapped?.places : undefined,
        before: bare(condition.before),
        after: bare(condition.after),
      };
    });
  const data: ItemData = {
    prompts: sets.map(({ prompts }) => prompts),
    tasks: tasks.map((own) =>
      own
        .filter(({ steered }) => steered.correct)
        .map((result) => ({ method: result.method, conditions: browsed(result) })),
    ),
  };
  return gzipSync(JSON.stringify(data)).toString("base64");
}
