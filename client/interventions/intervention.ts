import { hash } from "node:crypto";
import { floatsToBytes } from "../../proto/float32.js";
import { getOrAdd } from "../base/records.js";
import { type Directions, layersOf } from "../vectors/layers.js";
import { type Action, actionOf, definitionOf, nameAction } from "../vectors/operations.js";
import type { Positions, SteeringVector, When } from "../vectors/steering-vector.js";

/** One vector's change to the residual. */
export interface Edit extends Directions, Action {
  alpha: number;
  /** "last" is the last input token alone. */
  positions: Positions | "last";
}

/** What is done to the model. */
export interface Intervention {
  /** They act together, and those of one layer in this order. */
  edits: Edit[];
  /** It goes before any system text of the wording. */
  systemPrompt?: string;
  /** Runs the study's other model. */
  versus?: boolean;
  /** The edits act only on the prompts on which this fires. */
  when?: When;
}

export const UNSTEERED: Intervention = { edits: [] };

/** A vector at a strength, acting by its own operation. */
export function steer(
  vector: Directions & Action & Pick<SteeringVector, "when" | "systemPrompt">,
  alpha: number,
  positions: Edit["positions"],
): Intervention {
  const { values, layer, layers, when, systemPrompt } = vector;
  return { edits: [{ values, layer, layers, alpha, positions, ...actionOf(vector) }], when, systemPrompt };
}

export function changesNothing(edit: Edit): boolean {
  return edit.alpha === 0 && definitionOf(edit).isIdleAtZero;
}

const digests = new WeakMap<Float32Array, string>();

/** Names the edits in the log. The prompt's key covers the rest. */
export function keyOf({ edits }: Intervention): string {
  const keys = edits
    .filter((edit) => !changesNothing(edit))
    .map((edit) => {
      const { values } = edit;
      const digest = getOrAdd(digests, values, () => hash("sha256", floatsToBytes(values), "base64url").slice(0, 16));
      return `${digest} ${layersOf(edit).join()} ${edit.alpha} ${edit.positions} ${nameAction(edit)}`.trimEnd();
    });
  return keys.join(" + ") || "none";
}
