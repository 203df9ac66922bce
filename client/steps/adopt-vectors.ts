import { FaithSteerError } from "../errors.js";
import { EVERY_TASK, type SteeringVector } from "../steering-vector.js";
import { checkVector } from "./check-vector.js";
import type { Study } from "./study.js";

/** Takes vectors into a study: each gets its tasks and is checked, and they settle the positions if nothing has. */
export function adoptVectors(study: Study, given: SteeringVector[]): SteeringVector[] {
  const { design } = study;
  if (!design.positionsSettled) {
    design.settings.positions = given.find(({ positions }) => positions)?.positions ?? design.settings.positions;
    design.positionsSettled = true;
  }
  const vectors = given.flatMap((vector) =>
    vector.task === EVERY_TASK ? design.tasks.map(({ name }) => ({ ...vector, task: name })) : [vector],
  );
  const seen = new Set<string>();
  for (const vector of vectors) {
    const { task, method, extraction } = vector;
    const key = JSON.stringify([task, method, extraction?.seed]);
    if (seen.has(key)) {
      throw new FaithSteerError(
        `${task}: a name must have 1 vector, got 2 for ${method}. Rename another tool's file, or judge them in two runs.`,
      );
    }
    seen.add(key);
    checkVector(study, vector);
  }
  return vectors;
}
