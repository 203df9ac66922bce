import { floatsToBytes } from "../../proto/float32.js";
import { Region, Steering } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { range, sum } from "../base/numbers.js";
import { unique } from "../base/records.js";
import { layersOf, splitByLayer } from "../vectors/layers.js";
import { unpackBlock } from "../vectors/low-rank.js";
import { definitionOf } from "../vectors/operations.js";
import type { Edit, Intervention } from "./intervention.js";

const POSITIONS: Record<Edit["positions"], Pick<Steering, "region" | "firstToken">> = {
  response: { region: Region.REGION_RESPONSE },
  all: { region: Region.REGION_ALL },
  last: { firstToken: -1 },
};

/** What one request needs for these interventions: its Steering messages, and the bytes of its vectors. */
export function sizeOnWire(interventions: Intervention[], layerCount: number): { steerings: number; bytes: number } {
  const edits = interventions.flatMap((one) => one.edits);
  const messages = edits.map((edit) => layersEdited(edit, layerCount).length * (edit.lowRank ? 3 : 1));
  return {
    steerings: sum(messages),
    bytes: sum(unique(edits.map(({ values }) => values)).map(({ byteLength }) => byteLength)),
  };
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
    const { values, alpha, positions, everywhere, keepNorm = false, lowRank } = edit;
    const parts = splitByLayer(edit);
    const first = firstIndexOf.get(values) ?? vectors.length;
    const blocks = lowRank && parts.map((part) => unpackBlock(part.values, lowRank));
    const sent = blocks?.flatMap(({ down, up, shift }) => [down, up, shift]) ?? parts.map((part) => part.values);
    if (!firstIndexOf.has(values)) vectors.push(...sent.map(floatsToBytes));
    firstIndexOf.set(values, first);
    if (blocks) {
      return blocks.map(({ bias }, index) => {
        const [down, up, shift] = range(3, first + 3 * index);
        const matrices = { down, up, shift, bias: [...bias], relu: lowRank.relu ?? false };
        return Steering.fromPartial({
          layer: parts[index].layer,
          alpha,
          keepNorm,
          lowRank: matrices,
          ...POSITIONS[positions],
        });
      });
    }
    const how = {
      operation: definitionOf(edit).kind,
      keepNorm,
      inside: everywhere === "inside",
      ...POSITIONS[positions],
    };
    return layersEdited(edit, layerCount).map((layer, index) => ({
      vector: first + (everywhere ? 0 : index),
      layer,
      alpha,
      ...how,
    }));
  };
  return { vectors, steerings: interventions.map(({ edits }) => edits.flatMap(messagesOf)) };
}
