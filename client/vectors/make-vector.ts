import { norm, scaled } from "../base/algebra.js";
import { FaithSteerError } from "../base/errors.js";
import { type Activations, caa, type Method, meanResidualNorm } from "./methods/methods.js";
import type { Scale } from "./steering-vector.js";

/** Runs a method, checks what it gives, and sets the length that `scale` asks for. `subject` starts any message. */
export function makeVector(
  subject: string,
  [name, method]: [string, Method],
  pairs: Activations,
  scale: Scale,
): Float32Array {
  const fail = (problem: string): never => {
    throw new FaithSteerError(`${subject}, ${name} from ${pairs.positive.length} pairs: ${problem}`);
  };
  let direction: Float64Array;
  try {
    direction = Float64Array.from(method(pairs));
  } catch (error) {
    if (error instanceof FaithSteerError) fail(error.message);
    throw error;
  }
  const width = pairs.positive[0].length;
  if (direction.length !== width) fail(`the vector must have ${width} values, got ${direction.length}`);
  const length = norm(direction);
  if (!(length > 0 && length < Infinity)) fail(`the vector's length must be finite and above 0, got ${length}`);

  const paperLength = name === "caa" ? norm(caa(pairs)) : 1;
  return Float32Array.from(scaled(direction, (scale === "paper" ? paperLength : meanResidualNorm(pairs)) / length));
}
