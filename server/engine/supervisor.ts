import { EventEmitter } from "node:events";
import type { EngineProcess } from "./engine-process.js";
import type { Engine, Step, StepLimits, StepResult } from "./step.js";

interface Events {
  crashed: [cause: Error];
  restarted: [];
  /** The engine could not be started again, so no call can succeed. */
  failed: [cause: Error];
}

/** An engine that starts again when its process dies or stalls. Only the step in progress fails, and later ones wait. */
export class Supervisor extends EventEmitter<Events> implements Engine {
  /** Settles when a process has loaded the model. */
  ready: Promise<unknown> = Promise.resolve();
  private cacheIsLost = false;
  private stopped = false;

  constructor(
    private process: EngineProcess,
    public limits: StepLimits,
    private readonly start: () => EngineProcess,
    private readonly load: (fresh: EngineProcess) => Promise<void>,
  ) {
    super();
    this.watch();
  }

  get pid(): number | undefined {
    return this.process.pid;
  }

  async run(step: Step): Promise<StepResult> {
    await this.ready;
    // This step was planned for the cache of a process that has since died, so the scheduler must start again.
    if (this.cacheIsLost && step.edits[0]?.kind !== "clear") return { clean: false, nonFiniteRuns: [] };
    this.cacheIsLost = false;
    return this.process.step(step);
  }

  stop(): Promise<void> {
    this.stopped = true;
    return this.process.stop();
  }

  private async watch(): Promise<void> {
    const cause = await this.process.exited;
    if (this.stopped) return;
    this.emit("crashed", cause);
    this.cacheIsLost = true;
    this.process = this.start();
    this.ready = this.load(this.process);
    try {
      await this.ready;
      this.emit("restarted");
      void this.watch();
    } catch (error) {
      if (!this.stopped) this.emit("failed", error as Error);
    }
  }
}
