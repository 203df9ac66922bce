import { requireKnown } from "../base/check-input.js";
import { definitionOf } from "../vectors/operations.js";
import { EVERY_TASK, type SteeringVector } from "../vectors/steering-vector.js";
import { asAsked, positionsOf } from "./as-asked.js";
import { checkVector } from "./check-vector.js";
import type { Context } from "./context.js";

/** Takes vectors into a study: each gets its tasks and operations and is checked, and they settle the positions if nothing has. */
export function adoptVectors(context: Context, given: SteeringVector[]): SteeringVector[] {
  const { design } = context;
  const vectors = given.flatMap((vector) => {
    const tasks = vector.task === EVERY_TASK ? design.tasks.map(({ name }) => name) : [vector.task];
    return tasks.map((task) => ({ ...vector, task }));
  });
  const hasRepeats = design.settings.seeds > 1;
  const named = tellTwinsApart(asAsked(design.settings, tellTwinsApart(vectors, hasRepeats)), hasRepeats);
  if (!design.positionsSettled && named.length > 0) {
    const following = named.filter((vector) => definitionOf(vector).positions === "response");
    const own =
      following.length > 0 ? following.find(({ positions }) => positions)?.positions : positionsOf(design, named[0]);
    design.settings.positions = own ?? design.settings.positions;
    design.positionsSettled = true;
  }
  const { alpha } = design.settings;
  if (typeof alpha === "object")
    requireKnown("alpha", Object.keys(alpha), [...new Set(named.map(({ method }) => method))]);
  for (const vector of named) checkVector(context, vector);
  return named;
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
