import { FaithSteerError } from "../base/errors.js";
import { UNSTEERED } from "../interventions/intervention.js";
import type { Trial } from "../scoring/trial.js";
import type { Activations } from "../vectors/methods/methods.js";
import { PAIR } from "../wordings/wording.js";
import { type Context, phaseName } from "./context.js";
import type { Design, DesignedTask } from "./design.js";
import { splitTask } from "./splits.js";

/** Reads `h+` and `h-` for a seed's extraction split, at each of the layers. */
export function pairTrial(design: Design, task: DesignedTask, seed: number, labelLayers: number[]): Trial {
  const items = splitTask(task, design.settings, seed).extraction;
  const phase = phaseName(design, task.name, "extraction", seed);
  if (items.length > 0) return { phase, items, wording: PAIR, interventions: [UNSTEERED], readout: { labelLayers } };
  const cause = task.data ? "the test and calibration splits take every item" : "give --data";
  throw new FaithSteerError(`${task.name}: extraction needs 1 or more pairs, got 0: ${cause}`);
}

export async function capturePairs({ runner }: Context, trial: Trial): Promise<(layer: number) => Activations> {
  const residualsAt = await runner.capture(trial);
  return (layer) => ({ positive: residualsAt(0, layer), negative: residualsAt(1, layer) });
}
