import type { Study } from "./study.js";

/** What the progress bar shows, and what ties a pass to its estimate in the plan. */
export function phaseName(study: Study, subject: string, pass: string, seed?: number): string {
  return `${subject}: ${pass}${seed !== undefined && study.design.settings.seeds > 1 ? `, seed ${seed}` : ""}`;
}
