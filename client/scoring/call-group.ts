export type Call = (signal: AbortSignal) => Promise<void>;

/** Calls that stand or fall together: the first failure cancels the rest, and is the error of them all. */
export class CallGroup {
  private readonly controllers: AbortController[] = [];
  private readonly running: Promise<void>[] = [];
  private failure?: { error: unknown };

  /** However `work` ends, no call is left running, so none writes afterwards. */
  static async run<T>(work: (group: CallGroup) => Promise<T>): Promise<T> {
    const group = new CallGroup();
    try {
      return await work(group);
    } finally {
      group.cancel();
      await Promise.allSettled(group.running);
    }
  }

  /** Settles when these calls have. It may be awaited late, or not at all. */
  send(calls: Call[]): Promise<void> {
    const running = calls.map((call) => {
      const controller = new AbortController();
      this.controllers.push(controller);
      return call(controller.signal).catch((error) => {
        this.failure ??= { error };
        this.cancel();
        throw this.failure.error;
      });
    });
    this.running.push(...running);
    const all = Promise.all(running).then(() => {});
    all.catch(() => {});
    return all;
  }

  private cancel(): void {
    for (const controller of this.controllers.splice(0)) controller.abort();
  }
}
