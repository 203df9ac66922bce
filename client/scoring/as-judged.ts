import { type Edit, steer } from "../interventions/intervention.js";
import { fires, type Positions, type SteeringVector } from "../vectors/steering-vector.js";
import { joinSystems } from "../wordings/wording.js";

/** A vector at one strength. */
export interface Dose {
  vector: SteeringVector;
  alpha: number;
  positions: Positions;
}

/** What is done to one answer. */
export interface Treatment {
  system?: string;
  edits: Edit[];
  /** For each dose, whether its condition fired. It is undefined for one that has no condition. */
  fired: (boolean | undefined)[];
}

/** The unsteered mean residual of the last user turn, under that system text. It is undefined if there is no such turn. */
export type UserTurnMean = (system: string | undefined, layer: number) => Promise<Float32Array | undefined>;

/**
 * Applies stored vectors to a conversation in the way that they were judged. Every command that serves one asks here.
 * A deployment's system prompt is always there. A vector's edit and its own prompt act only if its condition fires.
 */
export async function asJudged(doses: Dose[], ownSystem: string | undefined, meanOf: UserTurnMean): Promise<Treatment> {
  const systems = [...doses.map(({ vector }) => vector.system), ownSystem];
  const fired = await Promise.all(
    doses.map(async ({ vector: { when } }) => {
      const mean = when && (await meanOf(joinSystems(systems), when.layer));
      return when && mean !== undefined && fires(when, mean);
    }),
  );
  const acting = doses.filter((_, index) => fired[index] !== false);
  return {
    system: joinSystems([...systems, ...acting.map(({ vector }) => vector.systemPrompt)]),
    edits: acting.flatMap(({ vector, alpha, positions }) => steer(vector, alpha, positions).edits),
    fired,
  };
}
