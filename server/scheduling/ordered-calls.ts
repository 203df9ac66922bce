import { setImmediate } from "node:timers/promises";
import type { CallPlace } from "../../proto/call-order.js";

// A call that was cancelled before it was sent never comes.
const PATIENCE_MS = 10_000;

interface Waiting extends CallPlace {
  /** Settles when the call has been checked and tokenised, or refused. */
  planned: Promise<unknown>;
  start(): void;
}

/** One client's calls. */
interface Series {
  next: number;
  waiting: Map<number, Waiting>;
}

/**
 * Makes the scheduler's steps independent of timing. Bursts run one after another. Before each step, the scheduler waits
 * until as many of the burst's calls have started as the client keeps in flight. That wait holds up every other caller,
 * so this is only for a server that has one user.
 */
export class OrderedCalls {
  private readonly series = new Map<string, Series>();
  /** The burst of which more calls are to start. */
  private burst?: { series: Series; atOnce: number };
  private running = 0;
  private onArrival?: () => void;

  constructor(
    private readonly wakeScheduler: () => void,
    private readonly patienceMs: number = PATIENCE_MS,
  ) {}

  get hasWaiting(): boolean {
    return [...this.series.values()].some(({ waiting }) => waiting.size > 0);
  }

  /** Calls `work`, which must queue its jobs at once, when the call's turn has come. */
  async run<Plan>(place: CallPlace, planning: Promise<Plan>, work: (plan: Plan) => Promise<unknown>): Promise<unknown> {
    const series = this.series.get(place.series) ?? { next: 0, waiting: new Map() };
    this.series.set(place.series, series);
    // A second try at a call has already had its turn.
    if (place.number < series.next || series.waiting.has(place.number)) return work(await planning);
    await new Promise<void>((start) => {
      series.waiting.set(place.number, { ...place, planned: planning.catch(() => {}), start });
      this.onArrival?.();
      this.wakeScheduler();
    });
    try {
      return await work(await planning);
    } finally {
      this.running--;
    }
  }

  /** For an idle scheduler. */
  beginBurst(): void {
    const series = [...this.series.values()].find(({ waiting }) => waiting.size > 0);
    this.burst ??= series && { series, atOnce: 1 };
  }

  /** For the scheduler, between two steps. */
  async startDueCalls(): Promise<void> {
    while (this.burst) {
      // Lets the calls that the last step finished end, and the call that has just started queue its jobs.
      await setImmediate();
      const { series, atOnce } = this.burst;
      if (this.running >= atOnce) return;
      const call = await this.nextOf(series);
      await call?.planned;
      this.burst = call && !call.endsBurst ? { series, atOnce: call.atOnce } : undefined;
      if (!call) return;
      this.running++;
      call.start();
      if (!this.burst) await setImmediate();
    }
  }

  private async nextOf(series: Series): Promise<Waiting | undefined> {
    const { waiting } = series;
    if (!waiting.has(series.next)) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, this.patienceMs).unref();
        this.onArrival = () => {
          if (!waiting.has(series.next)) return;
          clearTimeout(timer);
          resolve();
        };
      });
      this.onArrival = undefined;
    }
    const call = waiting.get(Math.min(...waiting.keys()));
    if (!call) return undefined;
    waiting.delete(call.number);
    series.next = call.number + 1;
    return call;
  }
}
