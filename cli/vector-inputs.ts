import type { SteeringVector } from "../client/steering-vector.js";
import { loadVector } from "../client/store/vector-file.js";
import type { RunFlags } from "./flags.js";
import { taskNameOf } from "./study-inputs.js";

export async function loadVectors({ vector, data, test }: RunFlags): Promise<SteeringVector[] | undefined> {
  if (!vector) return undefined;
  const vectors = await Promise.all(vector.map(loadVector));
  const file = data ?? test;
  return file === undefined ? vectors : vectors.map((loaded) => ({ ...loaded, task: taskNameOf(file) }));
}
