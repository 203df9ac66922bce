import { range } from "../base/numbers.js";
import type { Lab } from "../readouts/readout.js";
import type { Settings } from "../settings/settings.js";
import type { Design } from "./design.js";
import type { StudyEvent } from "./events.js";

/** What the protocol's stages work with: a lab, and the tasks and methods of the study. */
export interface Context extends Lab {
  readonly design: Design;
  emit(event: StudyEvent): void;
}

/** The same models on another design. `stage` ends the name of each of its phases. */
export function withDesign(context: Context, design: Design, stage?: string): Context {
  const phase: Lab["phase"] = (...name) => [context.phase(...name), stage ?? []].flat().join(", ");
  return { ...context, design, settings: design.settings, phase };
}

export function seedsOf({ seed, seeds }: Settings): number[] {
  return range(seeds, seed);
}
