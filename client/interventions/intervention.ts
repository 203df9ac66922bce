import { hash } from "node:crypto";
import { floatsToBytes } from "../../proto/float32.js";
import { type Directions, layersOf } from "../vectors/layers.js";
import type { Positions } from "../vectors/steering-vector.js";

/** One vector's change to the residual. */
export interface Edit extends Directions {
  alpha: number;
  /** "last" is the last input token alone. */
  positions: Positions | "last";
}

/** What is done to the model. */
export interface Intervention {
  edits: Edit[];
}

export const UNSTEERED: Intervention = { edits: [] };

export function steer(
  { values, layer, layers }: Directions,
  alpha: number,
  positions: Edit["positions"],
): Intervention {
  return { edits: [{ values, layer, layers, alpha, positions }] };
}

export function changesNothing({ alpha }: Edit): boolean {
  return alpha === 0;
}

/** Names the edits in the score log. */
export function keyOf({ edits }: Intervention): string {
  const keys = edits
    .filter((edit) => !changesNothing(edit))
    .map((edit) => {
      const digest = hash("sha256", floatsToBytes(edit.values), "base64url").slice(0, 16);
      return `${digest} ${layersOf(edit).join()} ${edit.alpha} ${edit.positions}`;
    });
  return keys.join(" + ") || "none";
}
