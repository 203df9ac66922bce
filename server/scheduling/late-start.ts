// Below the steered block a steered row is the unsteered row. So the trunk runs those blocks once, and keeps their
// output, and each branch starts from there.
import type { StepLimits } from "../engine/step.js";
import type { Entry, Job, Lane } from "./job.js";
import { forksOnlyAtEnd } from "./path.js";

/** A late lane's lower blocks hold nothing, so it must be too short for another lane to fork from. */
export const LONGEST_LATE_LANE = 7;
// Late lanes wait for each other, to fill a step. Their trunks hold cache cells meanwhile.
const MOST_STEPS_WAITED = 2;

const firstSteered = ({ path }: Lane): number => path.shifts[0]?.from ?? path.length;

/** Gives an entry to the lanes of one prompt that gain by it, and returns it. */
export function planEntry(lanes: Lane[], limits: StepLimits): Entry | undefined {
  const { lateStart, layerCount, rows } = limits;
  const { tokens, length } = lanes[0].path;
  if (!lateStart || forksOnlyAtEnd(limits, length) || lanes[0].branch?.span) return undefined;
  const lowestLayer = ({ path, branch }: Lane): number =>
    Math.min(layerCount - 2, ...path.shifts.map(({ layer }) => Math.floor(layer)), ...(branch?.read.layers ?? []));
  const late = lanes.filter((lane) => {
    const steeredRows = length - firstSteered(lane);
    return lane.path.tokens === tokens && steeredRows > 0 && steeredRows <= Math.min(rows, LONGEST_LATE_LANE);
  });
  const layer = Math.min(...late.map(lowestLayer));
  const extraPasses = lanes.some(({ path }) => path.shifts.length === 0) ? 0 : 1;
  if (late.length < 2 || (late.length * (layer + 1)) / layerCount <= extraPasses) return undefined;
  const entry: Entry = { layer, from: Math.min(...late.map(firstSteered)), residuals: [] };
  for (const lane of late) lane.entry = entry;
  return entry;
}

/** The entry of a job that has only late lanes left, once its trunk has filled that entry. */
export function readyEntry({ waiting, resumed }: Job): Entry | undefined {
  const next = resumed ?? waiting[0];
  const entry = next?.entry;
  return entry && entry.from + entry.residuals.length === next.path.length ? entry : undefined;
}

/** All of a step's rows start at one block, so late lanes take turns with the others. */
export class LateTurns {
  wasLate = false;
  private waited = 0;

  constructor(private readonly limits: StepLimits) {}

  /** The entry layer of the next step, if that step should be a late one. */
  next(queues: Job[][]): number | undefined {
    // A client that only writes answers takes few rows, and so may come first for thousands of steps.
    const first = queues.findIndex((jobs) => jobs.some(({ grows }) => !grows));
    const answersAreDue = this.wasLate && queues.slice(0, first + 1).some((jobs) => jobs.some(({ grows }) => grows));
    if (first < 0 || answersAreDue) return undefined;
    const queue = queues[first].filter(({ grows }) => !grows);
    const ready = queue.filter(readyEntry);
    if (ready.length === 0) return undefined;
    const rowsOf = (job: Job): number => job.waiting.length * (readyEntry(job) as Entry).residuals.length;
    const rows = ready.reduce((total, job) => total + rowsOf(job), 0);
    const lanes = ready.reduce((total, { waiting }) => total + waiting.length, 0);
    // Trunks hold sequences too, so lanes that would take half of them fill a step.
    const fills = rows >= this.limits.rows || lanes >= this.limits.sequences / 2;
    if (ready.length < queue.length && !fills && this.waited++ < MOST_STEPS_WAITED) return undefined;
    this.waited = 0;
    return readyEntry(ready[0])?.layer;
  }
}
