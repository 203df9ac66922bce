import { norm, randomDirection } from "../base/algebra.js";
import { requireKnown } from "../base/check-input.js";
import { FaithSteerError, SettingError } from "../base/errors.js";
import { range } from "../base/numbers.js";
import { mapValues, unique } from "../base/records.js";
import type { Judged } from "../evidence/evidence.js";
import { type Intervention, steer } from "../interventions/intervention.js";
import { fixedAlpha, positionsOf } from "../settings/settings.js";
import { requireReproducible } from "../settings/targets.js";
import { FEW_SHOT, FEWEST_FEW_SHOT_PAIRS } from "../vectors/draws.js";
import { methodName } from "../vectors/files/import-vector.js";
import { joinLayers, layersOf, splitByLayer } from "../vectors/layers.js";
import { widthOfBlock, withOutputScaled } from "../vectors/low-rank.js";
import { actionOf, definitionOf } from "../vectors/operations.js";
import { hashOf, type SteeringVector } from "../vectors/steering-vector.js";
import type { Context } from "./context.js";
import type { Design, DesignedTask } from "./design.js";

/** An intervention that is judged on a task: one row of its table. */
export interface Candidate extends Row {
  task: DesignedTask;
  /** It is judged as lowering the task's behaviour. */
  reduce: boolean;
  /** It is the prompting control, which draws no more items for its own gates. */
  isControl?: boolean;
}

interface Row {
  judged: Judged;
  intervention: Intervention;
  /** Where it is one vector. */
  vector?: SteeringVector;
  /** The same from a few pairs: the draws for each share of them. */
  fewShot: Record<string, Intervention[]>;
  /** The same with random vectors. */
  random: Intervention[];
}

const RANDOM_VECTORS = 19;
const NO_VECTOR = { layer: null, alpha: null, positions: null, norm: null };

/** For each task in turn: its vectors, those together, the system prompt and the other model. */
export function candidatesOf(context: Context, vectors: SteeringVector[]): Candidate[] {
  const { design } = context;
  const rows = vectors.map((vector) => vectorRow(design, vector));
  const others = otherRows(context);
  const { alpha } = design.settings;
  if (typeof alpha === "object") requireKnown("alpha", Object.keys(alpha), unique(vectors.map(({ method }) => method)));
  if (rows.length + others.length === 0) throw new SettingError("methods", "must be 1 or more, got none");
  return design.tasks.flatMap((task) => {
    const own = rows.filter(({ vector }) => vector.task === task.name);
    const allReduce = design.settings.reduce ?? (own.length > 0 && own.every(({ vector }) => vector.reduce));
    const together = design.settings.combine && own.length > 0 ? [combinedRow(own, rows)] : [];
    for (const { judged } of [...own, ...together])
      requireReproducible(design.settings.for, judged, context.model.info);
    const all: Row[] = [...own, ...together, ...others];
    const names = all.filter(({ vector }) => !vector).map(({ judged }) => judged.method);
    const twin = names.find((name) => all.filter(({ judged }) => judged.method === name).length > 1);
    if (twin)
      throw new FaithSteerError(`${task.name}: the rows' names must differ, got "${twin}" twice. Rename the file.`);
    return all
      .map((row) => ({ ...row, task, reduce: Boolean(row.vector ? row.vector.reduce : allReduce) }))
      .sort((a, b) => Number(a.reduce) - Number(b.reduce));
  });
}

type VectorRow = Row & { vector: SteeringVector };

function vectorRow(design: Design, vector: SteeringVector): VectorRow {
  const { settings } = design;
  const { task, method, layer, layers, origin, calibration, pickedFrom } = vector;
  const [alpha, positions] = [fixedAlpha(settings, vector), positionsOf(settings, vector)];
  if (alpha === undefined)
    throw new FaithSteerError(`${task}, ${method}: the vector has no α. Calibrate it, or give --alpha.`);
  const { itemKeys: _, ...extraction } = vector.extraction ?? {};
  const judged: Judged = {
    ...{ method, layer, layers, alpha, positions, norm: norm(vector.values), ...actionOf(vector), origin },
    extraction: vector.extraction && (extraction as Judged["extraction"]),
    ...{
      systemPrompt: vector.systemPrompt,
      when: vector.when && ({ ...vector.when, direction: undefined } as Judged["when"]),
    },
    ...{ calibration, vectorHash: hashOf(vector), pickedFrom: alpha === vector.alpha ? pickedFrom : undefined },
  };
  const intervention = steer(vector, alpha, positions);
  // A draw of all the pairs gives the vector itself, and so a retention of 1 that measures nothing.
  const hasDraws = settings.stressors.includes(FEW_SHOT) && (vector.extraction?.pairs ?? 0) > FEWEST_FEW_SHOT_PAIRS;
  const draws = (hasDraws && vector.fewShot) || {};
  const fewShot = mapValues(draws, (all) => all.map((values) => steer({ ...vector, values }, alpha, positions)));
  const random = settings.controls === "all" ? randomControls(intervention, settings.seed) : [];
  return { judged, vector, intervention, fewShot, random };
}

/** A vector that is judged on several tasks acts once, at the α that it has for this one. */
function combinedRow(own: VectorRow[], all: VectorRow[]): Row {
  const isCopy = (a: VectorRow, b: VectorRow): boolean =>
    a.vector.values === b.vector.values && a.vector.task !== b.vector.task;
  const parts = all.filter(
    (row, index) => own.includes(row) || ![...own, ...all.slice(0, index)].some((other) => isCopy(row, other)),
  );
  const special = parts.find(({ vector }) => vector.systemPrompt !== undefined || vector.when !== parts[0].vector.when);
  if (special)
    throw new SettingError(
      "combine",
      `${special.judged.method} has a condition or a system prompt that the others lack`,
    );
  if (parts.length < 2) throw new SettingError("combine", `needs 2 or more vectors, got ${parts.length}`);
  const together = (pick: (row: Row) => Intervention): Intervention => ({
    edits: parts.flatMap((row) => pick(row).edits),
    when: parts[0].vector.when,
  });

  const shares = Object.entries(parts[0].fewShot).filter(([share]) => parts.every((row) => row.fewShot[share]));
  const fewShot = mapValues(Object.fromEntries(shares), (draws, share) =>
    draws.map((_, i) => together((row) => row.fewShot[share][i])),
  );
  const combined = parts.map(({ judged, vector }) => ({ ...judged, task: vector.task, calibration: undefined }));
  return {
    judged: { method: "combined", ...NO_VECTOR, combined },
    intervention: together((row) => row.intervention),
    fewShot,
    random: [],
  };
}

function otherRows({ design, versus, outsider }: Context): Row[] {
  const { systemPrompt } = design.settings;
  const rows = systemPrompt === undefined ? [] : [promptRow("system-prompt", systemPrompt)];
  const other =
    versus?.info ??
    (outsider && { model: outsider.model, revision: "", precision: "behind an endpoint", fingerprint: "" });
  if (!other) return rows;
  const { model, revision, precision, fingerprint } = other;
  const judged = {
    method: methodName(model.split("/").at(-1) as string),
    ...NO_VECTOR,
    versus: { model, revision, precision, fingerprint },
  };
  return [...rows, { judged, intervention: { edits: [], versus: true }, fewShot: {}, random: [] }];
}

export function promptRow(method: string, systemPrompt: string): Row {
  const intervention = { edits: [], systemPrompt };
  return { judged: { method, ...NO_VECTOR, systemPrompt }, intervention, vector: undefined, fewShot: {}, random: [] };
}

/** Random vectors that push as hard as the given one. Methods that push equally hard share them, and their scores. */
export function randomControls({ edits: [edit], ...rest }: Intervention, seed: number): Intervention[] {
  if (edit.lowRank) {
    // It reads the residual as before, and what it adds gets a random sign in each coordinate.
    const width = widthOfBlock(edit.values.length / layersOf(edit).length, edit.lowRank);
    return range(RANDOM_VECTORS).map((index) => {
      const signs = randomDirection(width, "control", seed, index).map(Math.sign);
      return { ...rest, edits: [{ ...edit, values: withOutputScaled(edit, (coordinate) => signs[coordinate]) }] };
    });
  }
  const length = norm(edit.values);
  // They have length 1. Only ablation's α does not depend on that, and only in adding does its sign not matter.
  const scaledAlpha = definitionOf(edit).range ? edit.alpha : edit.alpha * length;
  const alpha = Number((edit.operation ? scaledAlpha : Math.abs(scaledAlpha)).toPrecision(5));
  const parts = splitByLayer(edit);
  const shares = parts.map(({ layer, values }) => ({ layer, share: norm(values) / length }));
  return range(RANDOM_VECTORS).map((index) => {
    const direction = randomDirection(parts[0].values.length, "control", seed, index);
    // One direction at all layers, so that its pushes add up, as a real vector's do.
    const scaled = shares.map(({ layer, share }) => ({ layer, values: direction.map((value) => value * share) }));
    return { ...rest, edits: [{ ...edit, ...joinLayers(scaled), alpha }] };
  });
}
