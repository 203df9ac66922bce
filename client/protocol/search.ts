// One race of settings: measure all on a few items, look further where the best is at an edge, and drop the losers.

import { FaithSteerError } from "../base/errors.js";
import { sum } from "../base/numbers.js";
import { unique } from "../base/records.js";
import type { Part } from "../evidence/evidence.js";
import { doubling } from "../evidence/looks.js";
import { partsOf } from "../readouts/parts.js";
import { positionsOf } from "../settings/settings.js";
import { GATE_SHARE } from "../vectors/draws.js";
import { definitionOf } from "../vectors/operations.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import type { Exploration, ExploredPoint } from "../verdict/exploration.js";
import { exploredPoint, rankPoints } from "../verdict/exploration.js";
import { itemsOf } from "../verdict/gates.js";
import type { Budget } from "./budget.js";
import { tokensPerItem } from "./budget.js";
import { shapedBy } from "./calibrate.js";
import type { Candidate } from "./candidate.js";
import { candidatesOf, promptRow } from "./candidate.js";
import { requireAlpha } from "./check-vector.js";
import type { Context } from "./context.js";
import { withDesign } from "./context.js";
import type { DesignedTask } from "./design.js";
import { mayDrawMore } from "./evaluate.js";
import type { ExploreOptions } from "./explore.js";
import { candidateLayers } from "./fit.js";
import { gridOf, readoutFor } from "./grid.js";
import { measure } from "./measure.js";

export interface Search {
  context: Context;
  exploring: Context;
  task: DesignedTask;
  options: ExploreOptions;
  budget: Budget;
  /** The same method's vector that many blocks further on, unless the layers are fixed. */
  further(vector: SteeringVector, step: number): Promise<SteeringVector | undefined>;
}

/** A vector at a strength. The plain prompt, which is raced for comparison only, has none. */
interface Setting {
  vector?: SteeringVector;
  part?: Part;
}

const MOST_POINTS = 1000;
const FIRST_ROUND = 4;
const MOST_STEPS_BEYOND = 4;
// The verdict's further looks need the rest, if it can have any.
const SHARE_OF_BUDGET = 0.6;
// An edit is weaker beside a prompt that already does some of its work.
const WITH_PROMPT = 0.6;

export async function search(
  work: Search,
  vectors: SteeringVector[],
): Promise<{ vector: SteeringVector; exploration: Exploration }> {
  const { context, exploring, task, options, budget } = work;
  const [readout] = task.readouts;
  const { calibration: items } = readout.splits();
  const instruction = readout.isSlow ? readout.instruction(Boolean(vectors[0].reduce)) : undefined;
  const first = (await Promise.all(vectors.map((vector) => strengthsOf(context, vector, options)))).flat();
  if (first.length < 1 || first.length > MOST_POINTS)
    throw new FaithSteerError(`explore: layers × alphas must be from 1 to ${MOST_POINTS} points, got ${first.length}`);
  const all: Setting[] = [...first.map((vector) => ({ vector })), ...(instruction === undefined ? [] : [{}])];
  const pointOf = ({ part }: Setting): ExploredPoint => exploredPoint(part as Part, context.settings.thresholds);
  const ranked = (some: Setting[]): Setting[] =>
    rankPoints(
      some.filter(({ vector }) => vector),
      pointOf,
      readout.isSlow,
    );

  const reserve = Number.isFinite(budget.left) && mayDrawMore(context) ? (1 - SHARE_OF_BUDGET) * budget.left : 0;
  const run = async (some: Setting[], size: number, isPaidFor: boolean = false): Promise<boolean> => {
    const added = sum(some.map(({ part }) => size - (part?.items.length ?? -FIRST_ROUND))) + size / 2;
    const cost = added * tokensPerItem(context.settings, readout.isSlow);
    if (!isPaidFor && (context.isDryRun || cost > budget.left - reserve || !budget.spend(cost))) return false;
    const own = {
      ...task,
      readouts: [
        { ...readout, looks: () => [size], splits: () => ({ ...readout.splits(), test: items.slice(0, size) }) },
      ],
    };
    const within = withDesign(exploring, { ...exploring.design, tasks: [own] });
    const candidates = some.map(
      ({ vector }): Candidate =>
        vector
          ? candidatesOf(within, [withGateDraws(vector)])[0]
          : { ...promptRow("prompt", instruction as string), task: own, reduce: Boolean(vectors[0].reduce) },
    );
    for (const [index, evidence] of (await measure(within, candidates)).entries())
      some[index].part = partsOf(evidence)[0];
    return true;
  };

  const sizes = readout.isSlow ? doubling(FIRST_ROUND, items.length) : [items.length];
  let [racing, stepsBeyond] = [[...all], 0];
  await run(racing, sizes[0], true);
  for (const [round, size] of sizes.entries()) {
    if (round > 0) {
      const kept = ranked(racing).slice(0, Math.max(2, Math.ceil(racing.length / 3)));
      const [{ vector: best }] = kept as Required<Setting>[];
      const together =
        round === 1 &&
        !context.settings.for &&
        instruction !== undefined &&
        best.systemPrompt === undefined &&
        definitionOf(best).isIdleAtZero;
      const joined = together
        ? [
            {
              vector: {
                ...best,
                method: `${best.method}+prompt`,
                madeBy: best.madeBy ?? best.method,
                systemPrompt: instruction,
                alpha: rounded(WITH_PROMPT * (best.alpha as number)),
              },
            },
          ]
        : [];
      const next = [...kept, ...joined, ...(round === 1 ? racing.filter(({ vector }) => !vector) : [])];
      if (!(await run(next, size))) break;
      all.push(...joined);
      racing = next;
    }
    // The first few answers are too noisy to say that the best lies beyond an edge.
    while ((round > 0 || sizes.length === 1) && stepsBeyond < MOST_STEPS_BEYOND && !context.isDryRun) {
      const beyond = (await settingsBeyond(work, ranked(racing)[0].vector as SteeringVector, all)).map((vector) => ({
        vector,
      }));
      if (beyond.length === 0 || !(await run(beyond, size))) break;
      for (const list of [all, racing]) list.push(...beyond);
      stepsBeyond++;
    }
  }

  const [winner] = ranked(racing) as Required<Setting>[];
  const { vector, part } = winner;
  const chosen = { positions: positionsOf(context.settings, vector), pickedFrom: all.length, calibration: undefined };
  const exploration: Exploration = {
    ...{ task: part.task, method: part.method, readout: part.readout, items: part.items.length },
    capabilityItems: part.capability ? itemsOf(part, "utility") : 0,
    unmeasured: Object.keys(part.unmeasured),
    points: all.map(pointOf),
    pick: all.indexOf(winner),
    edge: edgesOf(context, vector, all).map(({ name }) => name)[0],
  };
  return {
    vector: { ...vector, ...chosen, ...shapedBy(context, vector, items.slice(0, part.items.length)) },
    exploration,
  };
}

/** The ways in which a setting is at the edge of what was tried, each with the step that goes beyond. */
function edgesOf(
  context: Context,
  best: SteeringVector,
  all: Setting[],
): { name: "strength" | "layer"; alpha?: number; step?: number }[] {
  const siblings = all.flatMap(({ vector }) => (vector?.method === best.method ? vector : []));
  const alpha = best.alpha as number;
  const strengths = siblings
    .filter((one) => one.layer === best.layer && (one.alpha as number) * alpha > 0)
    .map((one) => Math.abs(one.alpha as number));
  const { isIdleAtZero, range: bounds } = definitionOf(best);
  const isOpenEnded = isIdleAtZero && !bounds && best.systemPrompt === undefined;
  const factors = [
    Math.abs(alpha) === Math.max(...strengths) && 1.4,
    Math.abs(alpha) === Math.min(...strengths) && 0.6,
  ];
  const { layerCount } = context.model.info;
  const layers = [
    ...siblings.map(({ layer }) => layer),
    ...candidateLayers(context, 7).filter(() => readoutFor(context, best).isSlow),
  ];
  const size = Math.max(1, Math.round(layerCount / 12));
  const steps =
    best.layers || new Set(layers).size < 2
      ? []
      : [best.layer === Math.max(...layers) && size, best.layer === Math.min(...layers) && -size];
  return [
    ...factors.flatMap((factor) =>
      factor && isOpenEnded ? { name: "strength" as const, alpha: rounded(factor * alpha) } : [],
    ),
    ...steps.flatMap((step) =>
      step && best.layer + step >= 0 && best.layer + step < layerCount ? { name: "layer" as const, step } : [],
    ),
  ];
}

async function settingsBeyond(
  { context, options, further }: Search,
  best: SteeringVector,
  all: Setting[],
): Promise<SteeringVector[]> {
  const beyond = edgesOf(context, best, all).map(async ({ alpha, step }) => {
    if (step === undefined) return options.alphas ? [] : [{ ...best, alpha }];
    const moved = await further(best, step);
    return moved ? strengthsOf(context, moved, options) : [];
  });
  return (await Promise.all(beyond)).flat();
}

async function strengthsOf(
  context: Context,
  vector: SteeringVector,
  { alphas }: ExploreOptions,
): Promise<SteeringVector[]> {
  const grid = alphas ? undefined : await gridOf(context, [vector]);
  const isWorthTrying = (alpha: number): boolean =>
    !definitionOf(vector).isIdleAtZero || alpha > 0 || (grid?.bothSigns === true && alpha < 0);
  const worth = unique(alphas ?? grid?.alphas.filter(isWorthTrying) ?? []).sort((a, b) => a - b);
  // Where answers are slow, the ends of the grid are left for the search to reach if it needs them.
  const isTrimmed =
    grid && readoutFor(context, vector).isSlow && definitionOf(vector).isIdleAtZero && !definitionOf(vector).range;
  return (isTrimmed ? worth.slice(1, -1) : worth).map((alpha) => {
    requireAlpha(context.model.info, vector, alpha);
    return { ...vector, alpha };
  });
}

const rounded = (alpha: number): number => Number(alpha.toPrecision(3));

function withGateDraws({ fewShot, ...vector }: SteeringVector): SteeringVector {
  return { ...vector, fewShot: fewShot?.[GATE_SHARE] && { [GATE_SHARE]: fewShot[GATE_SHARE] } };
}
