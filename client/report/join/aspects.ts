import { hash } from "node:crypto";
import { unique } from "../../base/records.js";
import type { ScorerTest } from "../../evidence/evidence.js";
import { titleOf, verdictsOf } from "../../readouts/parts.js";
import type { RunRecord } from "../../record/run-record.js";
import type { Settings } from "../../settings/settings.js";
import { list } from "../wording.js";
import type { NamedRun } from "./read-runs.js";

/** Something on which runs must agree to be compared. Only runs that have it, with the same `scope`, can disagree. */
export interface Aspect {
  name: string;
  scope?: string;
  value: string;
}

/** They shape a vector, choose what to measure, or are checked through their effects. Any other setting must agree. */
const FREE_SETTINGS: string[] = [
  ...(["methods", "layer", "layerSearch", "alpha", "compareCalibration", "pool", "scale", "balance"] as const),
  ...(["calibration", "seeds", "stressors", "controls", "diagnostics", "diagnosticStressor"] as const),
  ...(["testSize", "capabilitySize", "limit", "seed", "positions", "thresholds", "stressorTexts"] as const),
  ...(["operation", "everywhere", "keepNorm", "reduce", "combine", "systemPrompt"] as const),
  ...(["rule", "length", "ask", "maxTokens", "temperature"] as const),
] satisfies (keyof Settings)[];

const digest = (value: unknown): string => hash("sha256", JSON.stringify(value)).slice(0, 12);

export function aspectsOf({ name: run, record, prompts }: NamedRun): Aspect[] {
  const { model, settings, results } = record;
  const others = Object.entries(settings).filter(([name]) => !FREE_SETTINGS.includes(name));
  // Another operation's positions are part of what is compared.
  const positions = unique(results.flatMap((result) => (!result.operation && result.positions) || []));
  const aspects: Aspect[] = [
    { name: "precision", value: model.precision },
    { name: "model files", scope: `${model.model} ${model.precision}`, value: model.fingerprint.slice(0, 12) },
    ...(positions.length > 0 ? [{ name: "positions", value: list(positions.sort()) }] : []),
    ...Object.entries(settings.thresholds).map(([name, bound]) => ({ name: `threshold ${name}`, value: `${bound}` })),
    { name: "stressor wording", value: `version ${record.stressorVersion}` },
    { name: "other settings", value: others.length > 0 ? JSON.stringify(Object.fromEntries(others)) : "none" },
  ];

  for (const verdict of verdictsOf(results)) {
    const { reduces = verdict.task, items, stress, customStressors, capability, scorer, base } = verdict;
    const task = titleOf(verdict);
    // Runs that drew their items in looks have the same first ones, wherever they stopped.
    const questions = base.answers?.slice(0, verdict.looks?.[0]).map(({ question }) => question);
    const itemsValue = questions ? `${questions.length} with hash ${digest(questions)}` : describeItems(record, items);
    if (scorer) {
      const { maxTokens, temperature, seed } = settings;
      const sampling = `${maxTokens} tokens at temperature ${temperature}${temperature > 0 ? ` with seed ${seed}` : ""}`;
      aspects.push(
        { name: `scorer of ${task}`, value: scorerOf(scorer, settings) },
        { name: `answers of ${task}`, value: sampling },
      );
    }
    aspects.push({ name: `test items of ${task}`, value: itemsValue });
    for (const name of Object.keys(stress)) {
      // Without its prompts, nothing shows that a user's function is the same in two runs.
      const own = JSON.stringify(settings.stressorTexts?.[name]) ?? `a function${prompts ? "" : ` of ${run}`}`;
      aspects.push({ name: `stressor ${name}`, value: customStressors.includes(name) ? own : "standard" });
    }
    const translations = record.tasks.find(({ name }) => name === reduces)?.translations?.sha256.slice(0, 12);
    if (stress.language) aspects.push({ name: `translations of ${task}`, value: translations ?? "the items' own" });
    for (const { id, prompts: own } of prompts ?? []) {
      const [kind, of, stressor, method] = id;
      if (of !== task || method !== undefined || (kind !== "clean" && kind !== "stress")) continue;
      const name = `${stressor ?? kind} prompts of ${task}`;
      aspects.push({ name, scope: model.fingerprint + itemsValue, value: digest(own.map(({ text }) => text)) });
    }
    if (verdict.checks)
      aspects.push({ name: "checked tasks", value: digest(verdict.checks.tasks.map(({ question }) => question)) });
    if (!capability) continue;

    const benchmarks = capability.benchmarks.map(({ name, parts }) => {
      const rows = parts.flatMap(({ file, rows }) =>
        rows.slice(0, capability.looks && 1).map((row) => ({ file, row })),
      );
      return `${name} ${capability.looks ? `in looks of ${capability.looks}, from ` : ""}${describeItems(record, rows)}`;
    });
    aspects.push({ name: "capability items", value: benchmarks.join(", ") });
  }

  return [...new Map(aspects.map((aspect) => [JSON.stringify(aspect), aspect])).values()];
}

/** A scorer's name has only the start of a long pattern, and the last line of a long question. */
function scorerOf({ name }: ScorerTest, { rule, ask }: Settings): string {
  const whole = rule ?? ask;
  return whole === undefined || name.includes(whole) ? name : `${name} with hash ${digest(whole)}`;
}

/** By the files' contents and not their paths, so that runs from two machines can agree. */
function describeItems({ files }: RunRecord, items: { file: string; row: number; target?: string }[]): string {
  const identities = items.map(({ file, row, target }) => {
    const source = files.find((one) => file === one.file || file.startsWith(one.file.replace(/\/?$/, "/")));
    return [source?.sha256 ? source.sha256 + file.slice(source.file.replace(/\/$/, "").length) : file, row, target];
  });
  return `${items.length} with hash ${digest(identities)}`;
}

export function conflict(a: Aspect, b: Aspect): boolean {
  return a.name === b.name && a.scope === b.scope && a.value !== b.value;
}
