import { itemKey } from "../data/item.js";
import { FaithSteerError } from "../errors.js";
import type { SteeringVector } from "../steering-vector.js";
import type { Study } from "./study.js";

/** Refuses a vector that does not fit the model, and warns of one that does not fit the study. */
export function checkVector(
  study: Study,
  { task, method, layer, values, positions, extraction }: SteeringVector,
): void {
  const { width, layerCount, fingerprint, model, precision } = study.model;
  const subject = `${task}, ${method}`;
  if (values.length !== width) {
    throw new FaithSteerError(`${subject}: the vector must have ${width} values for ${model}, got ${values.length}`);
  }
  if (!Number.isInteger(layer) || layer < 0 || layer >= layerCount) {
    throw new FaithSteerError(`${subject}: the layer must be from 0 to ${layerCount - 1}, got ${layer}`);
  }
  if (extraction && extraction.fingerprint !== fingerprint) {
    study.warn(
      `${subject}: the vector is from other weights (${extraction.model}) than those served (${model}, ${precision}).`,
    );
  }
  if (positions && positions !== study.design.settings.positions) {
    study.warn(`${subject}: α* was calibrated at "${positions}" positions, not "${study.design.settings.positions}".`);
  }
  const seen = new Set(extraction?.itemKeys);
  const leaked = study.task(task).splits.test.filter((item) => seen.has(itemKey(item))).length;
  if (leaked > 0) {
    study.warn(
      `${subject}: ${leaked} test items helped to make the vector, which flatters it. ` +
        "Use the data, seed and split sizes that it was extracted with.",
    );
  }
}
