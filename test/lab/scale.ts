import { SMALL_MODEL } from "../support/test-server.js";
import { TINY_WIDTH, tinyModel } from "../support/tiny-server.js";

/** FAITHSTEER_LAB=full runs these tests on a real model at full size, and prints their figures. */
export const IS_FULL = process.env.FAITHSTEER_LAB === "full";

export const labModel = () => (IS_FULL ? { model: SMALL_MODEL, env: {} } : tinyModel());

/** Nothing in it writes to the residual's first coordinate. A vector that does takes block 1's values beyond f16. */
export function overflowingModel() {
  const edit = (tensors) => {
    for (const [name, { shape, values }] of Object.entries(tensors)) {
      if (/o_proj|down_proj/.test(name)) values.fill(0, 0, shape[1]);
      const first = name.includes("embed_tokens") ? 0 : name.includes("1.self_attn.v_proj") ? 60_000 : undefined;
      if (first !== undefined) for (let row = 0; row < shape[0]; row++) values[row * TINY_WIDTH] = first;
    }
  };
  return tinyModel("llama", { edit });
}

export const show = (figures: string) => IS_FULL && process.stdout.write(`FIGURE ${figures}\n`);

export const largestGap = (a: number[], b: number[]) => Math.max(...a.map((value, i) => Math.abs(value - b[i])));

/** A quarter of the tolerance holds in f16, which the tiny model is in. */
export const TOLERANCE = IS_FULL ? 0.04 : 0.01;
