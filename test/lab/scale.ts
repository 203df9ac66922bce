import { SMALL_MODEL } from "../support/test-server.js";
import { TINY_WIDTH, tinyModel } from "../support/tiny-server.js";

/** FAITHSTEER_LAB=full runs these tests on a real model at full size, and prints their figures. */
export const IS_FULL = process.env.FAITHSTEER_LAB === "full";

export const labModel = () => (IS_FULL ? { model: SMALL_MODEL, env: {} } : tinyModel());

/** A residual that points along its first coordinate takes one neuron of block 1 beyond f16. Else that neuron is idle. */
export function overflowingModel() {
  const edit = (tensors) => {
    const valuesOf = (name: string) => tensors[`model.layers.1.${name}.weight`].values;
    valuesOf("post_attention_layernorm")[0] = 1;
    for (const name of ["mlp.gate_proj", "mlp.up_proj"]) valuesOf(name)[0] = 40;
    const down = valuesOf("mlp.down_proj");
    for (let row = 0; row < TINY_WIDTH; row++) down[(row * down.length) / TINY_WIDTH] = 0;
  };
  return tinyModel("llama", { edit });
}

export const show = (figures: string) => IS_FULL && process.stdout.write(`FIGURE ${figures}\n`);

export const largestGap = (a: number[], b: number[]) => Math.max(...a.map((value, i) => Math.abs(value - b[i])));

/** A quarter of the tolerance holds in f16, which the tiny model is in. */
export const TOLERANCE = IS_FULL ? 0.04 : 0.01;
