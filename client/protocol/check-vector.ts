import { norm } from "../base/algebra.js";
import { FaithSteerError, SettingError } from "../base/errors.js";
import type { ModelInfo } from "../connection/replica.js";
import { fixedAlpha, positionsOf } from "../settings/settings.js";
import { layersOf, nameLayers, splitByLayer } from "../vectors/layers.js";
import { widthOfBlock } from "../vectors/low-rank.js";
import { definitionOf } from "../vectors/operations.js";
import type { Positions } from "../vectors/steering-vector.js";
import { EVERY_TASK, type SteeringVector } from "../vectors/steering-vector.js";
import { pointsAway } from "./as-asked.js";
import type { Context } from "./context.js";
import { taskNamed } from "./design.js";

// Far beyond any use, and known before extraction has given a vector its length.
const MOST_ALPHA = 10_000;
const MOST_LOW_RANK_ALPHA = 100;

/** Refuses a vector that does not fit the model, and warns of one that does not fit the study. */
export function checkVector({ design, settings, model, warn }: Context, vector: SteeringVector): void {
  taskNamed(design, vector.task);
  for (const warning of misfits(model.info, vector, positionsOf(settings, vector))) warn(warning);
  const alpha = fixedAlpha(settings, vector);
  requireAlpha(model.info, vector, alpha);
  if (pointsAway(vector) && !vector.operation && alpha !== vector.alpha && (alpha as number) < 0)
    warn(`${nameVector(vector)}: to lower the behaviour the vector is turned round, so α ${alpha} raises it.`);
}

export function requireAlpha({ limits }: ModelInfo, vector: SteeringVector, alpha: number | undefined): void {
  if (alpha === undefined) return;
  if (vector.lowRank && Math.abs(alpha) <= MOST_LOW_RANK_ALPHA) return;
  if (vector.lowRank)
    throw new SettingError(
      "alpha",
      `must be from -${MOST_LOW_RANK_ALPHA} to ${MOST_LOW_RANK_ALPHA}, got ${alpha} (${nameVector(vector)})`,
    );
  const longest = Math.max(...splitByLayer(vector).map(({ values }) => norm(values)));
  const strongest = Math.min(Math.floor(limits.shiftNorm / longest), vector.extraction ? MOST_ALPHA : Infinity);
  const [least, most] = definitionOf(vector).range ?? [-strongest, strongest];
  if (alpha >= least && alpha <= most) return;
  const use = vector.operation ? ` to ${vector.operation}` : "";
  throw new SettingError("alpha", `must be from ${least} to ${most}${use}, got ${alpha} (${nameVector(vector)})`);
}

/** Refuses a vector that cannot steer this model, and lists what else about it does not match. */
export function misfits(info: ModelInfo, vector: SteeringVector, steered: Positions): string[] {
  requireFit(info, vector);
  const { alpha, positions, origin, extraction } = vector;
  const made = extraction ?? vector.calibratedOn;
  const warnings = origin?.conversion ? [origin.conversion] : [];
  if (made && made.fingerprint !== info.fingerprint) {
    const what = extraction ? "the vector" : "its α";
    warnings.push(
      `${what} is from other weights (${made.model}) than those served (${info.model}, ${info.precision}).`,
    );
  }
  if (positions && positions !== steered) {
    const how =
      alpha === undefined
        ? "it is meant for"
        : vector.calibration?.alpha === alpha
          ? "α* was calibrated at"
          : "its α was given for";
    warnings.push(`${how} "${positions}" positions, not "${steered}".`);
  }
  if (origin?.format === "gguf" && vector.layer === 0) {
    warnings.push("direction.0 is added to block 0's output. llama.cpp refuses a file that has it.");
  }
  return warnings.map((warning) => `${nameVector(vector)}: ${warning}`);
}

function nameVector({ task, method }: SteeringVector): string {
  return task === EVERY_TASK ? method : `${task}, ${method}`;
}

function requireFit({ width, layerCount, model }: ModelInfo, vector: SteeringVector): void {
  const { values, origin } = vector;
  const layers = layersOf(vector);
  const fail = (problem: string): never => {
    throw new FaithSteerError(`${nameVector(vector)}: ${problem}`);
  };
  if (layers[0] !== vector.layer || layers.some((layer, index) => layer <= layers[index - 1])) {
    fail(`layers must ascend from layer ${vector.layer}, got [${layers.join(", ")}]`);
  }
  if (origin?.layerCount && origin.layerCount !== layerCount) {
    fail(
      `its file must have ${layerCount + 1} rows, for the embedding and each block of ${model}, got ${origin.layerCount + 1}. Give --row.`,
    );
  }
  const own = widthOfBlock(values.length / layers.length, vector.lowRank);
  if (vector.when && (vector.when.direction.length !== width || vector.when.layer >= layerCount))
    fail(`its condition is for another model than ${model}`);
  if (own !== width) {
    const hint = origin?.modelHint ? `. Its file says that it is for ${origin.modelHint}.` : "";
    fail(`the vector must have ${width} values for ${model}, got ${own}${hint}`);
  }
  if (layers.some((layer) => !Number.isInteger(layer) || layer < 0 || layer >= layerCount)) {
    const hint = layers.length > 1 ? ". Pick some with --layers." : "";
    fail(`the layer must be from 0 to ${layerCount - 1}, got ${nameLayers(layers)}${hint}`);
  }
  if (vector.everywhere && layers.length > 1) {
    fail(`to ablate everywhere it must have 1 layer, got ${nameLayers(layers)}. Pick one with --layer.`);
  }
  const length = norm(values);
  if (!(length > 0 && length < Infinity)) fail(`the vector's length must be finite and above 0, got ${length}`);
}
