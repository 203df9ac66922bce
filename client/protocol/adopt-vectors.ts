import { EVERY_TASK, keysUsedBy, type SteeringVector } from "../vectors/steering-vector.js";
import { asAsked } from "./as-asked.js";
import { checkVector } from "./check-vector.js";
import type { Context } from "./context.js";

/** Takes vectors into a study: each gets its tasks and operations, and is checked. */
export function adoptVectors(context: Context, given: SteeringVector[]): SteeringVector[] {
  const { design } = context;
  const vectors = given.flatMap((vector) => {
    const tasks = vector.task === EVERY_TASK ? design.tasks.map(({ name }) => name) : [vector.task];
    return tasks.map((task) => ({ ...vector, task, system: design.settings.system }));
  });
  const hasRepeats = design.settings.seeds > 1;
  const named = tellTwinsApart(asAsked(context, tellTwinsApart(vectors, hasRepeats)), hasRepeats);
  for (const vector of named) checkVector(context, vector);
  return named;
}

/** Says how many test items are left out because they shaped a vector that the user gave. */
export function warnOfUsedItems({ design, warn }: Context, given: SteeringVector[]): void {
  const used = new Set(given.flatMap(keysUsedBy));
  for (const { name, readouts } of design.tasks) {
    for (const readout of readouts) {
      const kept = readout.splits(undefined, used).test;
      const { length } = readout.splits().test.filter((item) => !kept.includes(item));
      if (length > 0)
        warn(`${name}: ${length} test items helped to make a vector or to choose its α, so they are left out.`);
    }
  }
}

/** Vectors of one task and method are named for their layers, or else numbered in the order given. */
function tellTwinsApart(vectors: SteeringVector[], hasRepeats: boolean): SteeringVector[] {
  const keyOf = ({ task, method, extraction }: SteeringVector): string =>
    JSON.stringify([task, method, hasRepeats && extraction?.seed]);
  const named = vectors.map((vector) => {
    const twins = vectors.filter((other) => keyOf(other) === keyOf(vector));
    if (twins.length === 1) return vector;
    const layersDiffer = new Set(twins.map(({ layer }) => layer)).size === twins.length;
    const method = `${vector.method}-${layersDiffer ? `layer-${vector.layer}` : twins.indexOf(vector) + 1}`;
    return { ...vector, method, madeBy: vector.madeBy ?? vector.method };
  });
  return new Set(named.map(keyOf)).size < named.length ? tellTwinsApart(named, hasRepeats) : named;
}
