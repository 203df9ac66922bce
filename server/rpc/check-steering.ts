import { hash } from "node:crypto";
import { INSIDE_NODES } from "../../proto/bakeable.js";
import {
  type LowRank,
  Operation,
  Region,
  type Steering,
  type TokenPrompt,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { KeyedShift } from "../scheduling/path.js";
import type { RequestVectors } from "./check-vectors.js";
import { InvalidField, requireCount, requireRange } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

/** What a Steering does to a row, in the engine's one form. */
type Change = Pick<KeyedShift, "alpha" | "vector" | "lowRank" | "key">;

// Up to here ablation cannot lengthen a residual, however many layers it acts at.
const MOST_ABLATED = 2;

/** Steering that has been checked but for its positions, which depend on the prompt. */
export type ShiftsFor = (prompt: TokenPrompt) => KeyedShift[];

export function checkLayers(field: string, layers: number[], least: number, { layerCount }: ServedModel): void {
  requireCount(field, layers, least, layerCount);
  for (const [index, layer] of layers.entries()) requireRange(`${field}[${index}]`, layer, 0, layerCount - 1);
}

export function checkSteeringCount(field: string, all: { steering: Steering[] }[], { limits }: ServedModel): void {
  const length = all.reduce((total, { steering }) => total + steering.length, 0);
  requireCount(`${field}[].steering`, { length }, 0, limits.steerings);
}

/** `common` is the `steering` of a Generate request, which acts before that of each answer. */
export function checkSteering(
  field: string,
  own: Steering[],
  vectors: RequestVectors,
  model: ServedModel,
  common: Steering[] = [],
): ShiftsFor {
  requireCount(field, own, 0, model.limits.steerings);
  const turns = new Map<number, number>();
  const parts = [...common, ...own].map((steering, index): ShiftsFor => {
    const path = index < common.length ? `steering[${index}]` : `${field}[${index - common.length}]`;
    const { layer, alpha, keepNorm } = steering;
    requireRange(`${path}.layer`, layer, 0, model.layerCount - 1);
    if (!Number.isFinite(alpha)) throw new InvalidField(`${path}.alpha`, `must be finite, got ${alpha}`);
    const change = (steering.lowRank ? checkLowRank : checkOperation)(path, steering, vectors, model);
    const fromFor = checkPositions(path, steering);
    const places = steering.inside ? placesInside(path, layer, model) : [];
    const turn = turns.get(layer) ?? 0;
    if (change) turns.set(layer, turn + 1);
    return (prompt) => {
      const from = fromFor(prompt);
      if (!change) return [];
      return [...places, layer].map((place) => {
        const key = `${change.key} ${alpha} ${keepNorm} ${place} ${from} ${turn}`;
        return { ...change, keepNorm, layer: place, from, turn, key };
      });
    };
  });
  return (prompt) => parts.flatMap((shiftsFor) => shiftsFor(prompt)).sort((a, b) => a.from - b.from);
}

function placesInside(field: string, layer: number, { architecture }: ServedModel): number[] {
  const nodes = INSIDE_NODES.get(architecture);
  if (!nodes) throw new InvalidField(`${field}.inside`, `must be false for a ${architecture} model, got true`);
  return [...(layer === 0 ? [-1] : []), ...(nodes.middle ? [layer - 0.5] : [])];
}

/** Gives nothing for steering that is the unsteered condition itself. */
function checkOperation(
  field: string,
  { vector: index, operation, alpha }: Steering,
  vectors: RequestVectors,
  model: ServedModel,
): Change | undefined {
  const { values, norm, digest } = vectors.vector(`${field}.vector`, index);
  const key = `${digest} ${operation || Operation.OPERATION_ADD}`;
  if (operation === Operation.OPERATION_ABLATE) requireRange(`${field}.alpha`, alpha, 0, MOST_ABLATED);
  else requireShortShift(field, alpha, norm, model);
  // With p = h · u, this takes share · f(p − level) · u from h.
  const removing = (name: string, share: number, level: number, relu: boolean): Change | undefined => {
    const unit = vectors.direction(`${field}.vector`, index, name);
    return share === 0 ? undefined : { key, alpha: -share, lowRank: { down: unit, up: unit, bias: [-level], relu } };
  };
  switch (operation) {
    case Operation.OPERATION_UNSPECIFIED:
    case Operation.OPERATION_ADD:
      return alpha * norm === 0 ? undefined : { key, alpha, vector: values };
    case Operation.OPERATION_ABLATE:
      return removing("ablate", alpha, 0, false);
    case Operation.OPERATION_SET:
      return removing("set", 1, alpha * norm, false);
    case Operation.OPERATION_CAP:
      return removing("cap", 1, alpha * norm, true);
    default:
      throw new InvalidField(`${field}.operation`, `must be one of ADD, ABLATE, SET and CAP, got ${operation}`);
  }
}

function checkLowRank(
  field: string,
  { lowRank, vector, operation, alpha }: Steering,
  vectors: RequestVectors,
  model: ServedModel,
): Change | undefined {
  for (const [name, value] of Object.entries({ vector, operation })) {
    if (value !== 0) throw new InvalidField(`${field}.${name}`, `must be unset beside low_rank, got ${value}`);
  }
  const given = lowRank as LowRank;
  const path = `${field}.low_rank`;
  const [down, up] = (["down", "up"] as const).map((name) => vectors.matrix(`${path}.${name}`, given[name]));
  if (up.rows !== down.rows)
    throw new InvalidField(`${path}.up`, `must have ${down.rows} rows, as down has, got ${up.rows}`);
  const bias: number[] = given.bias.length > 0 ? given.bias : Array(down.rows).fill(0);
  if (bias.length !== down.rows) {
    throw new InvalidField(
      `${path}.bias`,
      `must be empty, or have ${down.rows} values as down has rows, got ${bias.length}`,
    );
  }
  const bad = bias.findIndex((value) => !Number.isFinite(value));
  if (bad >= 0) throw new InvalidField(`${path}.bias[${bad}]`, `must be finite, got ${bias[bad]}`);
  const shift = given.shift === undefined ? undefined : vectors.vector(`${path}.shift`, given.shift);
  requireShortShift(field, alpha, shift?.norm ?? 0, model);
  if (alpha === 0) return undefined;
  const { relu } = given;
  const key = hash("sha256", `${down.digest} ${up.digest} ${shift?.digest} ${relu} ${bias}`, "base64");
  return { key, alpha, vector: shift?.values, lowRank: { down: down.values, up: up.values, bias, relu } };
}

function requireShortShift(field: string, alpha: number, norm: number, { limits }: ServedModel): void {
  const length = Math.abs(alpha) * norm;
  if (length <= limits.shiftNorm) return;
  throw new InvalidField(
    `${field}.alpha`,
    `alpha times the vector must have a length of at most ${limits.shiftNorm}, got ${length} with alpha ${alpha}`,
  );
}

function checkPositions(field: string, { region, firstToken }: Steering): (prompt: TokenPrompt) => number {
  if (
    firstToken === undefined ? region !== Region.REGION_RESPONSE && region !== Region.REGION_ALL : region !== undefined
  ) {
    throw new InvalidField(
      `${field}.positions`,
      `must be one of REGION_RESPONSE, REGION_ALL and a first_token, got region ${region ?? "unset"} and first_token ${firstToken ?? "unset"}`,
    );
  }
  return ({ tokens, responseStart }) => {
    if (firstToken === undefined) return region === Region.REGION_ALL ? 0 : responseStart;
    requireRange(`${field}.first_token`, firstToken, -tokens.length, tokens.length - 1);
    return firstToken < 0 ? tokens.length + firstToken : firstToken;
  };
}
