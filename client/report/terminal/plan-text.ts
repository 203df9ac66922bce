import { sum } from "../../base/numbers.js";
import type { Context } from "../../protocol/context.js";
import type { Phase } from "../../protocol/plan.js";
import type { Prompt } from "../../scoring/prompts.js";
import { table } from "./table.js";

export function planToJson(context: Context, phases: Phase[]): object {
  return {
    model: context.model.model,
    settings: context.design.settings,
    tokens: sum(phases.map(({ tokens }) => tokens)),
    phases: phases.map((phase) => {
      const { name, prompts, conditions, tokens } = phase;
      return { name, prompts: prompts.length, conditions, tokens, sample: markedSample(phase) };
    }),
  };
}

export function describePlan(context: Context, phases: Phase[]): string {
  const { settings, tasks } = context.design;
  const count = (value: number): string => value.toLocaleString("en");
  const rows = phases.map(({ name, prompts, conditions, tokens }) => [
    name,
    count(prompts.length),
    conditions,
    count(tokens),
  ]);
  // The other tasks' prompts have the same form as the first's.
  const sampled = phases.filter(({ name }) => !tasks.slice(1).some((task) => name.startsWith(`${task.name}: `)));
  const samples = new Map(sampled.toReversed().map((phase) => [markedSample(phase), phase.name]));
  return [
    `Layer ${settings.layer ?? "searched"}, α ${JSON.stringify(settings.alpha) ?? "calibrated"}, ${settings.scale} scale, ${settings.positions} positions, seed ${settings.seed}`,
    table(["Pass", "Prompts", "Conditions", "Tokens"], rows),
    `About ${count(sum(phases.map(({ tokens }) => tokens)))} tokens in all. Sharing and stored scores can make it fewer.`,
    "\nSample prompts. ⟦…⟧ is steered. ‹…› is read: as the next token's probability or, in extraction, as a residual.",
    ...[...samples].toReversed().map(([sample, name]) => `\n── ${name}\n${sample}`),
  ].join("\n");
}

function markedSample({ prompts, captures, positions }: Phase): string {
  const [{ text, responseText, labels }]: Prompt[] = prompts;
  const read = `‹${labels.join("|") || "answer"}›`;
  if (captures || !positions) return text + read;
  const start = positions === "all" ? 0 : text.length - responseText.length;
  return `${text.slice(0, start)}⟦${text.slice(start)}⟧${read}`;
}
