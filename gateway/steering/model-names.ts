import { definitionOf } from "../../client/entry/model.js";
import { ApiError, invalidField, shown } from "../api-error.js";
import { BASE, type Dose, type Positions, type ServedVector } from "./vector-files.js";

const NAME = /^([^@:]+)(?:@([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?))?(?::(response|all))?$/;

/** Reads NAME[@ALPHA][:POSITIONS]. The base model has no dose. `orElse` is the strength of a vector that has no α*. */
export function parseModelName(
  field: string,
  text: string,
  vectors: ServedVector[],
  orElse?: number,
): Dose | undefined {
  if (text === BASE) return undefined;
  const [, name, strength, positions] = NAME.exec(text) ?? [];
  const served = vectors.find((one) => one.name === name);
  if (!served) {
    const names = [BASE, ...vectors.map((one) => one.name)].join(", ");
    const forms = vectors.length > 0 ? ". A vector's name may end in @ALPHA, and then in :all or :response" : "";
    const message = `${field}: must be one of ${names}, got ${shown(text)}${forms}.`;
    throw new ApiError(404, message, { param: field, code: "model_not_found" });
  }
  const alpha = strength === undefined ? (served.vector.alpha ?? orElse) : Number(strength);
  if (alpha === undefined) throw invalidField(field, `${name} has no α*, so give a strength, as in "${name}@1"`);
  if (!Number.isFinite(alpha)) throw invalidField(field, `the strength must be finite, got ${shown(strength)}`);
  const [least, most] = definitionOf(served.vector).range ?? [alpha, alpha];
  if (alpha < least || alpha > most)
    throw invalidField(field, `the strength must be from ${least} to ${most}, got ${alpha}`);
  return { ...served, alpha, positions: (positions as Positions | undefined) ?? served.positions };
}

/** All that a request asks for: its model's dose, and then those of its `steering`. */
export function dosesOf(request: { model: string; steering?: string[] }, vectors: ServedVector[]): Dose[] {
  const { model, steering = [] } = request;
  return [
    parseModelName("model", model, vectors),
    ...steering.map((name, index) => parseModelName(`steering[${index}]`, name, vectors)),
  ].filter((dose) => dose !== undefined);
}

export function nameOf({ name, alpha, positions }: Dose): string {
  return `${name}@${alpha}:${positions}`;
}
