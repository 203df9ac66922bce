import { sum } from "../../base/numbers.js";
import { unique } from "../../base/records.js";
import type { ModelInfo } from "../../connection/replica.js";
import type { Design } from "../../protocol/design.js";
import type { Phase } from "../../scoring/plan.js";
import { table } from "./table.js";

type Planned = { design: Design; model: ModelInfo };

function countsOf({ name, passes, tokens }: Phase): {
  name: string;
  prompts: number;
  conditions: number;
  tokens: number;
} {
  const prompts = unique(passes.flatMap((pass) => pass.prompts.map(({ key }) => key))).length;
  return { name, prompts, conditions: Math.max(...passes.map(({ conditions }) => conditions.length)), tokens };
}

export function planToJson({ design, model }: Planned, phases: Phase[]): object {
  return {
    model: model.model,
    settings: design.settings,
    tokens: sum(phases.map(({ tokens }) => tokens)),
    phases: phases.map((phase) => ({ ...countsOf(phase), sample: markedSample(phase) })),
  };
}

export function describePlan({ design }: Planned, phases: Phase[]): string {
  const { settings, tasks, capabilityShares } = design;
  const readouts = tasks.flatMap((task) => task.readouts);
  const mayGrow =
    capabilityShares.length > 1 || readouts.some((one) => one.looks("test", one.splits().test.length).length > 1);
  const count = (value: number): string => value.toLocaleString("en");
  const rows = phases
    .map(countsOf)
    .map(({ name, prompts, conditions, tokens }) => [name, count(prompts), conditions, count(tokens)]);
  // The other tasks' prompts have the same form as the first's.
  const sampled = phases.filter(({ name }) => !tasks.slice(1).some((task) => name.startsWith(`${task.name}: `)));
  const samples = new Map(sampled.toReversed().map((phase) => [markedSample(phase), phase.name]));
  return [
    `Layer ${settings.layer ?? "searched"}, α ${JSON.stringify(settings.alpha) ?? "calibrated"}, ${settings.scale} scale, seed ${settings.seed}`,
    table(["Pass", "Prompts", "Conditions", "Tokens"], rows),
    `About ${count(sum(phases.map(({ tokens }) => tokens)))} tokens in all. Sharing and stored scores can make it fewer.`,
    ...(mayGrow
      ? [
          "That is for the first look. Calibration and a borderline gate then draw more items, which can cost several times as much.",
        ]
      : []),
    "\nSample prompts. ⟦…⟧ is steered. ‹…› is read: as the next token's probability or, in extraction, as a residual.",
    ...[...samples].toReversed().map(([sample, name]) => `\n── ${name}\n${sample}`),
  ].join("\n");
}

function markedSample({ passes: [{ prompts, conditions }] }: Phase): string {
  const { text, responseText, labels } = prompts[0];
  const positions = conditions.flatMap(({ intervention }) => intervention.edits)[0]?.positions;
  const read = `‹${labels.join("|") || "answer"}›`;
  if (!positions) return text + read;
  const start = positions === "all" ? 0 : text.length - responseText.length;
  return `${text.slice(0, start)}⟦${text.slice(start)}⟧${read}`;
}
