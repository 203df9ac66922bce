import { floatsToBytes } from "../../proto/float32.js";
import { Region, type Steering } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { range } from "../base/numbers.js";
import { layersOf, splitByLayer } from "../vectors/layers.js";
import { definitionOf } from "../vectors/operations.js";
import type { Edit, Intervention } from "./intervention.js";

const POSITIONS: Record<Edit["positions"], Pick<Steering, "region" | "firstToken">> = {
  response: { region: Region.REGION_RESPONSE },
  all: { region: Region.REGION_ALL },
  last: { firstToken: -1 },
};

/** How many vectors of the model's width an intervention brings. */
export function countVectors({ edits }: Intervention, layerCount: number): number {
  return edits.flatMap((edit) => layersEdited(edit, layerCount)).length;
}

function layersEdited(edit: Edit, layerCount: number): number[] {
  return edit.everywhere ? range(layerCount) : layersOf(edit);
}

/** For each intervention, a message for each steered layer. A vector travels once, however many use it. */
export function toWire(
  interventions: Intervention[],
  layerCount: number,
): { vectors: Uint8Array[]; steerings: Steering[][] } {
  const vectors: Uint8Array[] = [];
  const firstIndexOf = new Map<Float32Array, number>();
  const messagesOf = (edit: Edit): Steering[] => {
    const { values, alpha, positions, everywhere, keepNorm = false } = edit;
    const parts = splitByLayer(edit);
    const first = firstIndexOf.get(values) ?? vectors.length;
    if (!firstIndexOf.has(values)) vectors.push(...parts.map((part) => floatsToBytes(part.values)));
    firstIndexOf.set(values, first);
    const how = { operation: definitionOf(edit).kind, keepNorm, ...POSITIONS[positions] };
    return layersEdited(edit, layerCount).map((layer, index) => ({
      vector: first + (everywhere ? 0 : index),
      layer,
      alpha,
      ...how,
    }));
  };
  return { vectors, steerings: interventions.map(({ edits }) => edits.flatMap(messagesOf)) };
}
