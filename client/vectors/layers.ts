import { concatenated, dot, norm, splitRows } from "../base/algebra.js";
import { mean } from "../base/numbers.js";
import type { SteeringVector } from "./steering-vector.js";

export interface Direction {
  layer: number;
  values: Float32Array;
}

type Place = Pick<SteeringVector, "layer" | "layers">;
/** The part of a vector that says what is added where. */
export type Directions = Place & Pick<SteeringVector, "values">;

export function layersOf({ layer, layers }: Place): number[] {
  return layers ?? [layer];
}

export function splitByLayer(vector: Directions): Direction[] {
  const layers = layersOf(vector);
  const rows = splitRows(vector.values, vector.values.length / layers.length);
  return layers.map((layer, index) => ({ layer, values: rows[index] }));
}

/** `parts` have one width, and ascend. */
export function joinLayers(parts: Direction[]): Directions {
  return {
    layer: parts[0].layer,
    values: concatenated(parts.map(({ values }) => values)),
    ...(parts.length > 1 && { layers: parts.map((part) => part.layer) }),
  };
}

/** The dose at α = 1: the vector's length, with each layer's part in units of the residual's length there. */
export function unitDoseOf(vector: Directions, residualNormAt: (layer: number) => number): number {
  return Math.hypot(...splitByLayer(vector).map(({ layer, values }) => norm(values) / residualNormAt(layer)));
}

/** A vector's layer as a table shows it. */
export function layerLabel(place: Place): string {
  return nameLayers(layersOf(place));
}

/** Such as "3" or "1–4, 7". */
export function nameLayers(layers: number[]): string {
  const firsts = layers.filter((layer, index) => layers[index - 1] !== layer - 1);
  const lasts = layers.filter((layer, index) => layers[index + 1] !== layer + 1);
  return firsts.map((first, index) => (first === lasts[index] ? `${first}` : `${first}–${lasts[index]}`)).join(", ");
}

/** p: how many of the vector a residual holds, as a mean over its layers. */
export function valueAlong(vector: SteeringVector, residualAt: (layer: number) => Float32Array): number {
  return mean(splitByLayer(vector).map(({ layer, values }) => dot(residualAt(layer), values) / norm(values) ** 2));
}
