import { SMALL_MODEL } from "../support/test-server.js";
import { tinyModel } from "../support/tiny-server.js";

/** FAITHSTEER_LAB=full runs these tests on a real model at full size, and prints their figures. */
export const IS_FULL = process.env.FAITHSTEER_LAB === "full";

export const labModel = () => (IS_FULL ? { model: SMALL_MODEL, env: {} } : tinyModel());

export const show = (figures: string) => IS_FULL && process.stdout.write(`FIGURE ${figures}\n`);

export const largestGap = (a: number[], b: number[]) => Math.max(...a.map((value, i) => Math.abs(value - b[i])));

/** A quarter of the tolerance holds in f16, which the tiny model is in. */
export const TOLERANCE = IS_FULL ? 0.04 : 0.01;
