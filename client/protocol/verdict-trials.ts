import { canSwap } from "../data/item.js";
import { swapItem } from "../data/order-options.js";
import { UNSTEERED } from "../interventions/intervention.js";
import type { Trial } from "../scoring/trial.js";
import { layersOf } from "../vectors/layers.js";
import { nameAction } from "../vectors/operations.js";
import { CLEAN, under } from "../wordings/wording.js";
import type { Candidate } from "./candidate.js";
import { phaseName } from "./context.js";
import type { Design, DesignedTask } from "./design.js";

/**
 * `of` is a task or a benchmark, and `name` a stressor or a benchmark's part. Variants are few-shot and random vectors.
 * `method` names a candidate that has prompts of its own.
 */
export type TrialId = [
  kind: "clean" | "variants" | "stress" | "swapped" | "instruction" | "capability",
  of: string,
  name?: string,
  method?: string,
];

export interface VerdictTrial extends Trial {
  id: TrialId;
}

const SAME_STEM_STRESSOR = "template";

/** All that a verdict needs, in the order in which it is sent. The dry run, the run and the report each use this list. */
export function verdictTrials(design: Design, candidates: Candidate[], lastLayer: number): VerdictTrial[] {
  const common = commonTrials(design, candidates, lastLayer);
  const apart = new Map(
    candidates.filter(hasOwnPrompts).map(({ judged, intervention }) => [judged.method, intervention]),
  );
  const repeated = common.filter(({ id: [kind] }) => kind !== "variants" && kind !== "instruction");
  const own = [...apart].flatMap(([method, intervention]) => {
    const tasks = candidates.filter(({ judged }) => judged.method === method).map(({ task }) => task.name);
    return repeated
      .filter(({ id: [kind, of] }) => kind === "capability" || tasks.includes(of))
      .map(({ id, phase, readout, cacheGroup, ...trial }): VerdictTrial => {
        const asked = { interventions: [intervention], readout: { optionMass: readout?.optionMass } };
        return {
          ...trial,
          ...asked,
          id: ownId(id, method),
          phase: `${phase}, ${method}`,
          cacheGroup: cacheGroup && `${cacheGroup} ${method}`,
        };
      });
  });
  return [...common, ...own];
}

export function hasOwnPrompts({ intervention }: Candidate): boolean {
  return intervention.edits.length === 0;
}

export function ownId([kind, of, name = ""]: TrialId, method: string): TrialId {
  return [kind, of, name, method];
}

/** The layer at which a vector's dose is measured, if it does not follow from α. */
export function doseLayer({ vector }: Candidate): number | undefined {
  return vector && nameAction(vector) ? layersOf(vector).at(-1) : undefined;
}

function onCommonPrompts(candidates: Candidate[]): Trial["interventions"] {
  return [UNSTEERED, ...candidates.filter((one) => !hasOwnPrompts(one)).map(({ intervention }) => intervention)];
}

function commonTrials(design: Design, candidates: Candidate[], lastLayer: number): VerdictTrial[] {
  const onTasks = [...new Set(candidates.map(({ task }) => task))]
    .filter(({ writing }) => !writing?.isAlone)
    .flatMap((task) =>
      taskTrials(
        design,
        task,
        candidates.filter((candidate) => candidate.task === task),
        lastLayer,
      ),
    );
  // Each capability prompt runs once for all tasks and methods.
  const interventions = onCommonPrompts(candidates);
  const capability = design.benchmarks.flatMap(({ name, parts }) =>
    parts.map(({ items }, index): VerdictTrial => {
      const phase = phaseName(design, "capability", name);
      return { id: ["capability", name, `${index}`], phase, items, wording: CLEAN, interventions };
    }),
  );
  // Prompts that start as the clean ones do go while the server has those.
  const sharing = onTasks.filter(({ cacheGroup }) => cacheGroup);
  return [...sharing, ...capability, ...onTasks.filter((trial) => !sharing.includes(trial))];
}

function taskTrials(design: Design, task: DesignedTask, candidates: Candidate[], lastLayer: number): VerdictTrial[] {
  const { name, instruction, splits } = task;
  const { controls, diagnosticStressor } = design.settings;
  const interventions = onCommonPrompts(candidates);
  const trial = (id: TrialId, pass: string, own: Partial<Trial>): VerdictTrial => {
    return { id, phase: phaseName(design, name, pass), items: splits.test, wording: CLEAN, interventions, ...own };
  };
  const [cacheGroup, residualLayers] = [`${name} test`, [lastLayer]];
  const withDoses = [...new Set([lastLayer, ...candidates.flatMap((one) => doseLayer(one) ?? [])])];
  const variants = candidates.flatMap(({ fewShot, random }) => [...Object.values(fewShot).flat(), ...random]);
  const trials = [
    trial(["clean", name], "clean", { readout: { optionMass: true, residualLayers: withDoses }, cacheGroup }),
    trial(["variants", name], "clean", { interventions: variants, cacheGroup }),
    ...Object.entries(task.stressors).map(([stressor, change]) =>
      trial(["stress", name, stressor], stressor, {
        wording: under(stressor, change),
        readout: stressor === diagnosticStressor ? { residualLayers } : {},
        cacheGroup: stressor === SAME_STEM_STRESSOR ? cacheGroup : undefined,
      }),
    ),
  ];
  if (controls === "none") return trials;
  const items = splits.test.filter(canSwap).map(swapItem);
  const swapped = under("swapped options", (clean) => clean);
  trials.push(trial(["swapped", name], "options swapped", { items, wording: swapped, cacheGroup }));
  if (!instruction) return trials;
  const wording = under("the instruction", (clean) => ({ ...clean, system: instruction }));
  return [...trials, trial(["instruction", name], "prompting", { wording, interventions: [UNSTEERED] })];
}
