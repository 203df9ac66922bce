import type { ModelInfo } from "../connection/replica.js";
import type { Runner } from "../scoring/runner.js";
import type { Design } from "./design.js";
import type { StudyEvent } from "./events.js";

/** All that the protocol's steps may use. */
export interface Context {
  readonly design: Design;
  readonly model: ModelInfo;
  readonly runner: Runner;
  emit(event: StudyEvent): void;
  warn(message: string): void;
}

/** What the progress bar shows, and what ties a trial to its estimate in the plan. */
export function phaseName({ settings, stage }: Design, subject: string, pass: string, seed?: number): string {
  return [`${subject}: ${pass}`, seed !== undefined && settings.seeds > 1 && `seed ${seed}`, stage]
    .filter(Boolean)
    .join(", ");
}
