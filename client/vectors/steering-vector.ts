import { hash } from "node:crypto";
import { floatsToBytes } from "../../proto/float32.js";
import { dot } from "../base/algebra.js";
import type { Action } from "./operations.js";

export type Positions = "response" | "all";
export type Scale = "relative" | "paper";

/** The task of a vector that names none. It is judged on each of a study's tasks. */
export const EVERY_TASK = "*";

/** A direction and its layer, as plain data. */
export interface SteeringVector extends Action {
  /** "*" stands for each of a study's tasks. */
  task: string;
  /** Its name in results: the method that made it, unless that would not tell it from another. */
  method: string;
  /** The method, where `method` is another name. */
  madeBy?: string;
  /** The decoder block, counted from 0, to whose output the vector is added. Of several, the lowest. */
  layer: number;
  /** Where several blocks are steered together with one α: all of them, ascending. */
  layers?: number[];
  /** With `layers`, one direction after another. */
  values: Float32Array;
  /** α*, once it is calibrated or given. */
  alpha?: number;
  /** The positions that α* was set at, or else those that its format is meant for. */
  positions?: Positions;
  /** It is judged as lowering its task's behaviour. */
  reduce?: boolean;
  /** It steers only the prompts on which this condition fires. */
  when?: When;
  /** It was judged together with this system prompt, and is served with it. */
  systemPrompt?: string;
  /** The deployment's own system prompt, if it was judged under one. The unsteered answers had it too. */
  system?: string;
  /** From how many points an exploration picked its layer and α. */
  pickedFrom?: number;
  /** The same vector made from a few pairs: the draws for each share of them, such as "10%". */
  fewShot?: Record<string, Float32Array[]>;
  extraction?: Extraction;
  calibration?: Calibration;
  origin?: Origin;
  /** What α* was set on, for a vector with no `extraction` to say so. */
  calibratedOn?: Pick<Extraction, "model" | "fingerprint" | "seed" | "itemKeys">;
}

/** It fires where the mean unsteered residual of the last user turn, at that layer, lies beyond the threshold. */
export interface When {
  layer: number;
  direction: Float32Array;
  threshold: number;
  /** Where the prompts that it was fitted on came from, and how many they were. */
  source: string;
  prompts: number;
}

export function fires({ direction, threshold }: When, userTurnMean: Float32Array): boolean {
  return dot(direction, userTurnMean) > threshold;
}

/** The file from another tool that a vector came from. */
export interface Origin {
  file: string;
  /** Of the file, or for a sparse autoencoder of the feature's bytes alone. */
  sha256: string;
  format: "gguf" | "safetensors" | "npy" | "npz" | "pt" | "svec";
  tensor?: string;
  row?: number;
  /** A control vector's own word on its model, often only the family. */
  modelHint?: string;
  /** How the file's own numbering was turned into our layers. */
  conversion?: string;
  /** Where that took the file to have a row for the embedding and each block: the model must have this many blocks. */
  layerCount?: number;
}

/** How FaithSteer made a vector. */
export interface Extraction {
  model: string;
  fingerprint: string;
  seed: number;
  scale: Scale;
  pairs: number;
  /** The mean length of the `h+` and `h-`. A low-rank edit has none, and its `pairs` are single answers. */
  residualNorm?: number;
  /** The length of their mean difference, before any scaling. */
  caaNorm?: number;
  cosineWithCaa?: number;
  /** APC at relative α = 0.1 less APC at −0.1, for each layer searched. */
  layerSearch?: { layer: number; effect: number }[];
  /** The search used this method's own vectors, and not CAA's. */
  ownSearch?: true;
  /** The keys of the items that shaped the vector, which must stay out of its test split. */
  itemKeys: string[];
}

/** Before version 3 of the formats, only text was marked, and the unsteered model could be the curve's point at 0. */
export function upgradeCalibration(stored?: Partial<Calibration> & { onText?: boolean }): Calibration | undefined {
  if (!stored) return undefined;
  const { onText, ...rest } = stored;
  const { alpha: _, ...idle } = stored.curve?.find(({ alpha }) => alpha === 0) ?? {};
  return { readout: onText ? "answer" : "choice", unsteered: idle, ...rest } as Calibration;
}

export interface CalibrationPoint {
  alpha: number;
  apc: number;
  /** It is measured only for the strengths that came close to winning. */
  optionMass?: number;
  broken?: number;
  /** A strength that was clearly beaten has fewer items than the others. */
  items?: number;
}

export interface Calibration {
  /** Eq. 3's choice. */
  alpha: number;
  items: number;
  curve: CalibrationPoint[];
  /** For "answer", `apc` is the mean score of written answers, and `broken` is the share that is broken. */
  readout: "choice" | "answer";
  unsteered: Omit<CalibrationPoint, "alpha">;
  /** Whether the grid was tried with both signs, because the vector's own sign is noise, or unknown. */
  bothSigns: boolean;
}

export function hashOf({ values }: Pick<SteeringVector, "values">): string {
  return hash("sha256", floatsToBytes(values));
}

export function modelOf({ extraction, calibratedOn, origin }: SteeringVector): string | undefined {
  return (extraction ?? calibratedOn)?.model ?? origin?.modelHint;
}

/** The keys of the items that shaped the vector or chose its α. */
export function keysUsedBy({ extraction, calibratedOn }: SteeringVector): string[] {
  return (extraction ?? calibratedOn)?.itemKeys ?? [];
}

/** What results call a vector's task. */
export function judgedName({ task, reduce }: { task: string; reduce?: boolean }): string {
  return reduce ? `less ${task}` : task;
}
