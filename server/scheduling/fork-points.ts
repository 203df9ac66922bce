// Where a sequence forks only at its end, every point to fork from is a sequence of its own, and sequences may be few.
import type { Job, Lane } from "./job.js";
import type { SequencePool } from "./sequence-pool.js";

// A shorter prefix is not worth a sequence and a step.
const SHORTEST_STEM = 16;
// For each trunk that waits, this many sequences are left free. Answers hold theirs for many steps.
const FREE_PER_TRUNK = { reading: 1, generation: 8 };

/**
 * A lane for the prefix that `lane` has in common with another sequence but cannot take from it, such as a system text
 * or a trunk that was evicted. It is decoded a second time, and then serves all who come later.
 */
export function stemFor(lane: Lane, pool: SequencePool, common: number, forkable: number): Lane | undefined {
  const { job, path, stem } = lane;
  if (stem || common - forkable < SHORTEST_STEM || common >= path.length || !pool.hasRoomForStem) return undefined;
  const shifts = path.shifts.filter(({ from }) => from < common);
  lane.stem = "had";
  return { job, path: { ...path, length: common, shifts }, stem: "is" };
}

/** Whether another trunk would leave too few sequences for the branches of those in `queue` that have started. */
export function trunkMustWait({ grows }: Job, queue: Job[], pool: SequencePool): boolean {
  const isHeld = ({ trunk, waiting }: Job): boolean =>
    Boolean(trunk) && waiting.length > 0 && !waiting.includes(trunk as Lane);
  const held = queue.filter((job) => job.grows === grows && isHeld(job)).length;
  return held > 0 && pool.freeSequences <= held * FREE_PER_TRUNK[grows ? "generation" : "reading"];
}
