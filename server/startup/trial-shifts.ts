import type { KeyedShift } from "../scheduling/path.js";

/** A shift for the proof at load, with what it must make of a residual. That is worked out apart from the engine. */
export interface TrialShift {
  name: string;
  shift: KeyedShift;
  wanted: Float32Array;
}

/** One of each kind. Each moves this residual by about its own length. */
export function trialShifts(layer: number, from: number, residual: Float32Array): TrialShift[] {
  const length = Math.hypot(...residual);
  const along = unit(residual);
  const [across, aside] = [2, 3].map((power) => unit(residual.map((_, i) => Math.sign(Math.sin((i + 1) ** power)))));
  const moved = (acrossBy: number, asideBy: number): Float32Array =>
    residual.map((value, i) => value + length * (acrossBy * across[i] + asideBy * aside[i]));
  // Both components read the residual's length, and the bias takes the second below zero.
  const [down, up] = [Float32Array.of(...along, ...along), Float32Array.of(...across, ...aside)];
  const lowRank = { down, up, bias: [0, -2 * length] };
  const trial = (name: string, shift: Partial<KeyedShift>, wanted: Float32Array): TrialShift => {
    const key = `${name} ${layer}`;
    return { name, wanted, shift: { alpha: 1, keepNorm: false, layer, from, turn: 0, key, ...shift } };
  };
  return [
    trial("α·v", { vector: across, alpha: length }, moved(1, 0)),
    trial(
      "α·v with the norm kept",
      { vector: across, alpha: 2 * length, keepNorm: true },
      unit(moved(2, 0)).map((value) => value * length),
    ),
    trial("what a low-rank edit gives", { lowRank: { ...lowRank, relu: false } }, moved(1, -1)),
    trial("what a ReLU edit gives", { lowRank: { ...lowRank, relu: true } }, moved(1, 0)),
  ];
}

function unit(values: Float32Array): Float32Array {
  const length = Math.hypot(...values);
  return values.map((value) => value / length);
}
