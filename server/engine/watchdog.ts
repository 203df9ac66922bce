import { setTimeout } from "node:timers/promises";
import pidusage from "pidusage";

export const DEFAULT_STALL_SECONDS = 30;

export interface Watched {
  pid: number;
  /** Whether a call to the process is waiting for its answer. */
  isBusy(): boolean;
  ping(): void;
  /** `why` completes "The process …". */
  onStall(why: string): void;
}

const CHECKS_PER_STALL = 10;
// While a model loads from a slow disk, its process may use almost no CPU time.
const PATIENCE_WHILE_LOADING = 10;
// A full step has up to 16 times the rows of the proof's, and a longer context.
const TIMES_THE_LONGEST = 50;
const BUSY_STALLS = 20;

/**
 * Tells a process that makes no progress from a slow one. One that owes an answer and uses no processor time is frozen.
 * One that does use it may only be spinning on a hung device, which shows when it takes far longer than it ever has.
 * Time is counted in checks, so that none passes while the machine sleeps, or while both processes are stopped.
 */
export class Watchdog {
  private readonly stopped = new AbortController();
  private silentChecks = 0;
  private stillChecks = 0;
  private longestSilent = 0;
  private mostStill = PATIENCE_WHILE_LOADING * CHECKS_PER_STALL;
  private isLoading = true;

  constructor(
    private readonly stallSeconds: number = DEFAULT_STALL_SECONDS,
    private readonly watched: Watched,
  ) {
    this.watch().catch(() => {});
  }

  /** Runs the first steps to learn how long a step takes on this machine. The limits apply from then on. */
  async learnFrom<T>(steps: () => Promise<T>, isOnGpu: boolean): Promise<T> {
    const idleMs = async (): Promise<number> =>
      isOnGpu ? performance.now() - (await processorTime(this.watched.pid)) : 0;
    const before = await idleMs();
    this.longestSilent = 0;
    const result = await steps();
    // With some GPUs, the process uses no CPU time while it waits for a step.
    const stalls = (TIMES_THE_LONGEST * ((await idleMs()) - before)) / (1000 * this.stallSeconds);
    this.mostStill = CHECKS_PER_STALL * Math.max(1, stalls || 0);
    this.isLoading = false;
    return result;
  }

  heard(): void {
    this.longestSilent = Math.max(this.longestSilent, this.silentChecks);
    this.silentChecks = this.stillChecks = 0;
  }

  stop(): void {
    this.stopped.abort();
  }

  private async watch(): Promise<void> {
    const { pid, isBusy, ping, onStall } = this.watched;
    const seconds = this.stallSeconds / CHECKS_PER_STALL;
    let used = Number.NaN;
    for (;;) {
      await setTimeout(1000 * seconds, undefined, { ref: false, signal: this.stopped.signal });
      if (!isBusy()) {
        ping();
        continue;
      }
      // Reading the CPU time starts a process on some systems, so it waits for a second silent check in a row.
      if (++this.silentChecks < 2) continue;
      const before = used;
      used = await processorTime(pid);
      this.stillChecks = used === before && this.silentChecks > 2 ? this.stillChecks + 1 : 0;
      const mostSilent = Math.max(BUSY_STALLS * CHECKS_PER_STALL, TIMES_THE_LONGEST * this.longestSilent);
      const took = (checks: number): string => `${Number((checks * seconds).toFixed(1))} s`;
      if (this.stillChecks >= this.mostStill) return onStall(`was frozen for ${took(this.stillChecks)}`);
      if (!this.isLoading && this.silentChecks >= mostSilent) {
        return onStall(`gave no answer in ${took(this.silentChecks)}`);
      }
    }
  }
}

/** NaN if the system does not report it. The process then never counts as frozen. */
async function processorTime(pid: number): Promise<number> {
  return (await pidusage(pid).catch(() => undefined))?.ctime ?? Number.NaN;
}
