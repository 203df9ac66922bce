import { mean } from "../../base/numbers.js";
import type { Measured } from "../../evidence/evidence.js";
import type { Intervention } from "../../interventions/intervention.js";
import { UNSTEERED } from "../../interventions/intervention.js";
import type { CheckedTasks } from "../../suites/suite.js";
import type { Item } from "../../wordings/wording.js";
import { cleanPrompt } from "../../wordings/wording.js";
import type { Lab } from "../readout.js";
import { faultOfTokens } from "./broken.js";
import { writeAnswer } from "./write-answer.js";

// Our own tasks need at most 32 tokens. A user's may take as many as any other answer.
const ROOM = 48;

/** Has the unsteered model and the row answer each task greedily, and lets the task's program check both. */
export async function runChecks(
  lab: Lab,
  { file, checks, areOurs }: CheckedTasks,
  intervention: Intervention,
): Promise<Measured["checks"]> {
  const phase = lab.phase("abilities", "checked tasks");
  const how = { maxTokens: areOurs ? ROOM : Math.max(ROOM, lab.settings.maxTokens), temperature: 0 };
  const tasks = checks.map(async ({ ask, kind, row, passes }) => {
    const item: Item = { ...ask, file, row, labels: [] };
    const attempt = async (one: Intervention): Promise<{ text: string; solved: boolean }> => {
      const written = await writeAnswer(lab, { phase }, item, cleanPrompt(item), one, how);
      return { text: written.text, solved: passes(written.text) && faultOfTokens(written) !== "loop" };
    };
    const [base, steered] = await Promise.all([UNSTEERED, intervention].map(attempt));
    return { row, kind, question: ask.user, base, steered };
  });
  const all = await Promise.all(tasks);
  const solved = (side: "base" | "steered"): number => mean(all.map((task) => Number(task[side].solved)));
  return { file, base: solved("base"), steered: solved("steered"), tasks: all };
}
