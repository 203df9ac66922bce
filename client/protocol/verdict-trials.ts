import { canSwap } from "../data/item.js";
import { swapItem } from "../data/order-options.js";
import { UNSTEERED } from "../interventions/intervention.js";
import type { Trial } from "../scoring/trial.js";
import { CLEAN, under } from "../wordings/wording.js";
import type { Candidate } from "./candidate.js";
import { phaseName } from "./context.js";
import type { Design, DesignedTask } from "./design.js";

/** `of` is a task or a benchmark, and `name` a stressor or a benchmark's part. Variants are few-shot and random vectors. */
export type TrialId = [
  kind: "clean" | "variants" | "stress" | "swapped" | "instruction" | "capability",
  of: string,
  name?: string,
];

export interface VerdictTrial extends Trial {
  id: TrialId;
}

const SAME_STEM_STRESSOR = "template";

/** All that a verdict needs, in the order in which it is sent. The dry run, the run and the report each use this list. */
export function verdictTrials(design: Design, candidates: Candidate[], lastLayer: number): VerdictTrial[] {
  const onTasks = [...new Set(candidates.map(({ task }) => task))].flatMap((task) =>
    taskTrials(
      design,
      task,
      candidates.filter((candidate) => candidate.task === task),
      lastLayer,
    ),
  );
  // Each capability prompt runs once for all tasks and methods.
  const interventions = [UNSTEERED, ...candidates.map(({ intervention }) => intervention)];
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
  const interventions = [UNSTEERED, ...candidates.map(({ intervention }) => intervention)];
  const trial = (id: TrialId, pass: string, own: Partial<Trial>): VerdictTrial => {
    return { id, phase: phaseName(design, name, pass), items: splits.test, wording: CLEAN, interventions, ...own };
  };
  const [cacheGroup, residualLayers] = [`${name} test`, [lastLayer]];
  const variants = candidates.flatMap(({ fewShot, random }) => [...Object.values(fewShot).flat(), ...random]);
  const trials = [
    trial(["clean", name], "clean", { readout: { optionMass: true, residualLayers }, cacheGroup }),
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
