import type { Settings } from "./settings.js";

/** A direction and its layer, as plain data. */
export interface SteeringVector {
  task: string;
  method: string;
  /** The decoder block, counted from 0, to whose output the vector is added. */
  layer: number;
  values: Float32Array;
  /** α*, once it is calibrated or given. */
  alpha?: number;
  /** The positions that α* was calibrated at. */
  positions?: Settings["positions"];
  /** The same vector made from a few pairs: the draws for each share of them, such as "10%". */
  fewShot?: Record<string, Float32Array[]>;
  extraction?: Extraction;
  calibration?: Calibration;
}

/** How FaithSteer made a vector. */
export interface Extraction {
  model: string;
  fingerprint: string;
  seed: number;
  scale: Settings["scale"];
  pairs: number;
  /** The mean length of the `h+` and `h-`. */
  residualNorm: number;
  /** The length of their mean difference, before any scaling. */
  caaNorm: number;
  cosineWithCaa: number;
  /** APC at relative α = 0.1 less APC at −0.1, for each layer searched. */
  layerSearch?: { layer: number; effect: number }[];
  /** The keys of the items that shaped the vector, which must stay out of its test split. */
  itemKeys: string[];
}

export interface Calibration {
  /** Eq. 3's choice. */
  alpha: number;
  items: number;
  /** Option mass is measured only for the candidates that came close to winning. */
  curve: { alpha: number; apc: number; optionMass?: number }[];
  /** Whether the grid was tried with both signs, because the method's own sign is noise. */
  bothSigns: boolean;
}
