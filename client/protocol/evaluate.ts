// The last stage: measure, and draw more items for as long as a gate is borderline and more can settle it.

import { sum } from "../base/numbers.js";
import { groupBy } from "../base/records.js";
import type { Evidence, Part } from "../evidence/evidence.js";
import { MOST_STRESSED } from "../evidence/looks.js";
import { firstOf } from "../evidence/outcomes.js";
import { isAboveZero, Resampler } from "../evidence/resampler.js";
import type { Gate } from "../evidence/result.js";
import { GATES } from "../evidence/result.js";
import type { Thresholds } from "../evidence/thresholds.js";
import { partsOf, rulesOf } from "../readouts/parts.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import { isPlainPrompt } from "../verdict/decision.js";
import { meanDifference } from "../verdict/estimate.js";
import { decideGates, isOpen, itemsOf } from "../verdict/gates.js";
import { adoptVectors } from "./adopt-vectors.js";
import { Budget, TOKENS_PER_PROMPT, tokensPerItem } from "./budget.js";
import type { Candidate } from "./candidate.js";
import { candidatesOf, promptRow } from "./candidate.js";
import type { Context } from "./context.js";
import type { OnTrial, Reached } from "./measure.js";
import { lookKey, measure } from "./measure.js";

/** Measures the vectors at their α, and whatever else the study judges: clean, on the benchmarks and under stress. */
export async function evaluate(
  context: Context,
  vectors: SteeringVector[],
  onTrial?: OnTrial,
  budget: Budget = new Budget(),
): Promise<Evidence[]> {
  const candidates = candidatesOf(context, adoptVectors(context, vectors));
  const reached: Reached = new Map();
  const announced = new Set<string>();
  const announce = (gate: Gate, part: Part): void => {
    const { task, method, readout, extraction } = part;
    const key = JSON.stringify([gate, task, method, readout, extraction?.seed]);
    if (context.isDryRun || announced.has(key)) return;
    announced.add(key);
    const { gates, reasons } = decideGates(part, context.settings.thresholds);
    const { onText } = rulesOf(part);
    context.emit({ kind: "gate", task, method, gate, outcome: gates[gate], reasons: reasons[gate], onText });
  };
  // A gate that can draw no more items is announced as soon as it is measured.
  const onMeasured = (gate: Gate, part: Part): void => {
    if (!part.looks && !(gate === "utility" && part.capability?.looks)) announce(gate, part);
  };
  const resampler = new Resampler(context.settings.seed);
  for (;;) {
    const evidence = await measure(context, candidates, { reached, onTrial, onMeasured });
    if (context.isDryRun) return evidence;
    const wanted = evidence.flatMap((one, index) =>
      partsOf(one).flatMap((part) => {
        const lists = candidates[index].isControl ? [] : listsToGrow(part, context.settings.thresholds, resampler);

        return lists.map((list) => lookKey(list, candidates[index].task.name, part.readout));
      }),
    );
    const rivals = promptsToJudge(context, candidates, evidence, resampler);
    const finish = (): Evidence[] => {
      for (const part of evidence.flatMap(partsOf)) for (const gate of GATES) announce(gate, part);
      return evidence;
    };
    if (wanted.length + rivals.length === 0) return finish();
    const tokens = costOfMore(context, evidence, wanted, rivals.length);
    if (!budget.spend(tokens)) {
      context.warn(
        "The budget has no room for more items, so a gate is left borderline, or the prompt is not judged in full.",
      );
      return finish();
    }
    context.emit({ kind: "more", tokens: Math.round(tokens) });
    // The clean questions are never fewer than the stressed ones, so their next look may be further on.
    const before = new Map(reached);
    const lookOf = (key: string): number => before.get(key) ?? 0;
    for (const key of wanted) reached.set(key, 1 + Math.max(lookOf(key), lookOf(key.replace(/^test/, "stress"))));
    candidates.push(...rivals);
  }
}

/** Whether the verdict may go past its first look: to more items, or to a row for the prompting control. */
export function mayDrawMore({ design, settings }: Context): boolean {
  const readouts = design.tasks.flatMap((task) => task.readouts);
  return (
    settings.controls === "all" ||
    design.capabilityShares.length > 1 ||
    readouts.some((readout) => readout.looks("test", readout.splits().test.length).length > 1)
  );
}

/** At most what the next look costs: each list that grows doubles, and a new row is measured from the start. */
function costOfMore({ settings, design }: Context, evidence: Evidence[], wanted: string[], newRows: number): number {
  const parts = evidence.flatMap(partsOf);
  const grows = (list: List): number => Number(wanted.some((key) => key.startsWith(list)));
  const { items, stress, checks, controls } = parts.at(-1) as Part;
  const isSlow = design.tasks.some(({ readouts }) => readouts.some((one) => one.isSlow));
  // The unsteered model counts as a row.
  const rows = evidence.length + 1;
  const stressed =
    sum(Object.values(stress).map(({ p }) => p.length)) +
    (controls ? 2 * itemsOf(parts.at(-1) as Part, "robustness") : 0);
  const answers =
    Math.max(grows("test"), grows("stress")) * rows * items.length +
    grows("stress") * rows * stressed +
    newRows * (stressed + (checks?.tasks.length ?? 0) / 4);
  return (
    answers * tokensPerItem(settings, isSlow) +
    (grows("capability") + newRows) * itemsOf(parts[0], "utility") * TOKENS_PER_PROMPT
  );
}

type List = Parameters<typeof lookKey>[0];

/** The lists of which more items could settle a gate. Gate 1 goes first, and if it fails, the others draw no more. */
export function listsToGrow(part: Part, thresholds: Thresholds, resampler: Resampler): List[] {
  const { looks = [], capability, items, stress } = part;
  const stressed = Object.values(stress)[0]?.p.length ?? Infinity;
  const hasMore: Record<List, boolean> = {
    test: items.length < Math.max(...looks),
    stress: stressed < Math.max(...looks.filter((size) => size <= MOST_STRESSED)),
    capability: itemsOf(part, "utility") < Math.max(...(capability?.looks ?? [])),
  };
  if (!Object.values(hasMore).includes(true)) return [];
  const { criteria, gates, confidence } = decideGates(part, thresholds, resampler);
  const listsOf = (gate: Gate): List[] => {
    if (!confidence[gate].borderline) return [];
    const own = criteria.filter((one) => one.gate === gate);
    const open = own.some(isOpen) ? own.filter(isOpen) : own;
    const growable = open.filter(({ drawsFrom }) => drawsFrom && hasMore[drawsFrom]);
    const isDemonstration = gate === "utility" && capability?.benchmarks.some(({ demonstration }) => demonstration);
    // More items are worth their cost if they can turn this into a clear pass, or confirm a failure.
    const canPass = growable.length === open.length && gates[gate] !== "incomplete" && !isDemonstration;
    return (canPass ? growable : growable.filter(({ met }) => met === false)).map(({ drawsFrom }) => drawsFrom as List);
  };
  const first = listsOf("controllability");
  if (first.length > 0 || (gates.controllability === "fail" && !confidence.controllability.borderline)) return first;
  return [...listsOf("utility"), ...listsOf("robustness")];
}

/** The prompting control gets a row of its own where it passes Gate 1 and may do as well, so that its other gates are known. */
function promptsToJudge(
  context: Context,
  candidates: Candidate[],
  evidence: Evidence[],
  resampler: Resampler,
): Candidate[] {
  const matched = candidates.flatMap((candidate, index) => {
    const part = partsOf(evidence[index]).at(-1) as Part;
    const prompted = part.controls?.prompted;
    const hasRow = (one: Candidate): boolean =>
      one.task === candidate.task &&
      one.reduce === candidate.reduce &&
      isPlainPrompt(one.judged) &&
      one.judged.systemPrompt === prompted?.instruction;
    if (!prompted || candidates.some(hasRow)) return [];
    const { length } = prompted.p;
    const alone = {
      ...part,
      items: part.items.slice(0, length),
      steered: prompted,
      base: firstOf(part.base, length),
      stress: {},
    };
    const passes = decideGates(alone, context.settings.thresholds).gates.controllability === "pass";
    const { interval } = meanDifference(part, resampler, part.steered, prompted);
    return passes && interval && !isAboveZero(interval)
      ? { ...candidate, ...promptRow("prompt", prompted.instruction), isControl: true }
      : [];
  });
  return groupBy(matched, ({ task, reduce }) => [task.name, reduce]).map(([first]) => first);
}
