import { hash } from "node:crypto";
import { floatsToBytes } from "../../proto/float32.js";
import {
  Region,
  type ScoreRequest,
  type Steering as WireSteering,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";

export interface Steering {
  values: Float32Array;
  layer: number;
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

/** Names the steering in the score log. α = 0 is the unsteered condition itself. */
export function steeringKey({ steering }: Condition): string {
  if (!steering || steering.alpha === 0) return "none";
  const { values, layer, alpha, positions } = steering;
  return `${hash("sha256", floatsToBytes(values), "base64url").slice(0, 16)} ${layer} ${alpha} ${positions}`;
}

/** Each vector travels once, however many conditions use it. */
export function conditionsToWire(all: Condition[]): Omit<ScoreRequest, "prompts"> {
  const vectors = [...new Set(all.flatMap(({ steering }) => steering?.values ?? []))];
  const toWire = ({ values, layer, alpha, positions }: Steering): WireSteering => {
    return { vector: vectors.indexOf(values), layer, alpha, ...POSITIONS[positions] };
  };
  const conditions = all.map(({ steering, optionMass = false, residualLayer }) => ({
    steering: steering ? [toWire(steering)] : [],
    optionMass,
    residualLayers: residualLayer === undefined ? [] : [residualLayer],
  }));
  return { vectors: vectors.map(floatsToBytes), conditions };
}
