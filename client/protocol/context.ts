import type { ModelInfo } from "../connection/replica.js";
import type { TextScorer } from "../readouts/text/scorers.js";
import type { Runner } from "../scoring/runner.js";
import type { Writer } from "../scoring/writer.js";
import type { Design } from "./design.js";
import type { StudyEvent } from "./events.js";

/** All that the protocol's steps may use. */
export interface Context {
  readonly design: Design;
  readonly model: ModelInfo;
  readonly runner: Runner;
  /** For text: the model's, and that of the other model. */
  readonly writers: { own: Writer; versus?: Writer };
  /** The study's scorer of text. A judge needs the `question`. */
  scorerFor(question: string | undefined, task: string): TextScorer;
  emit(event: StudyEvent): void;
  warn(message: string): void;
}

/** What the progress bar shows, and what ties a trial to its estimate in the plan. */
export function phaseName({ settings, stage }: Design, subject: string, pass: string, seed?: number): string {
  return [`${subject}: ${pass}`, seed !== undefined && settings.seeds > 1 && `seed ${seed}`, stage]
    .filter(Boolean)
    .join(", ");
}
