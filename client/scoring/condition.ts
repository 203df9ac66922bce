import { hash } from "node:crypto";
import { floatsToBytes } from "../../proto/float32.js";
import {
  Region,
  type ScoreRequest,
  type Steering as WireSteering,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { type Directions, layersOf, splitByLayer } from "../exchange/layers.js";

export interface Steering extends Directions {
  alpha: number;
  /** "last" is the last input token alone. */
  positions: "response" | "all" | "last";
}

/** One way to run a prompt, and what to read besides the labels' probabilities. */
export interface Condition {
  steering?: Steering;
  optionMass?: boolean;
  residualLayer?: number;
}

const POSITIONS: Record<Steering["positions"], Partial<WireSteering>> = {
  response: { region: Region.REGION_RESPONSE },
  all: { region: Region.REGION_ALL },
  last: { firstToken: -1 },
};

export function steeringOf(
  { values, layer, layers }: Directions,
  alpha: number,
  positions: Steering["positions"],
): Steering {
  return { values, layer, layers, alpha, positions };
}

/** Names the steering in the score log. α = 0 is the unsteered condition itself. */
export function steeringKey({ steering }: Condition): string {
  if (!steering || steering.alpha === 0) return "none";
  const { values, alpha, positions } = steering;
  const digest = hash("sha256", floatsToBytes(values), "base64url").slice(0, 16);
  return `${digest} ${layersOf(steering).join()} ${alpha} ${positions}`;
}

/** A message for each steered layer. Each vector travels once, however many conditions use it. */
export function conditionsToWire(all: Condition[]): Pick<ScoreRequest, "conditions" | "vectors"> {
  const vectors: Uint8Array[] = [];
  const firstIndexOf = new Map<Float32Array, number>();
  const toWire = (steering: Steering): WireSteering[] => {
    const { values, alpha, positions } = steering;
    const parts = splitByLayer(steering);
    const first = firstIndexOf.get(values) ?? vectors.length;
    if (!firstIndexOf.has(values)) vectors.push(...parts.map((part) => floatsToBytes(part.values)));
    firstIndexOf.set(values, first);
    return parts.map(({ layer }, index) => ({ vector: first + index, layer, alpha, ...POSITIONS[positions] }));
  };
  const conditions = all.map(({ steering, optionMass = false, residualLayer }) => ({
    steering: steering ? toWire(steering) : [],
    optionMass,
    distribution: false,
    residualLayers: residualLayer === undefined ? [] : [residualLayer],
  }));
  return { vectors, conditions };
}
