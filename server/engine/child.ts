import { type ChildProcess, type ForkOptions, fork } from "node:child_process";
import { StartupError } from "../startup-error.js";
import type { Reply } from "./answer-calls.js";
import { Watchdog } from "./watchdog.js";

export class EngineExitError extends Error {
  override name = "EngineExitError";
}

// A process that is stuck in a driver does not end when it is killed.
const DYING_MS = 10_000;

/** The parent's handle on a process that runs native code. It answers calls in order, and is killed if it stalls. */
export class Child<Methods extends Record<string, (argument: never) => unknown>> {
  /** Settles when the process has ended, for whatever reason. */
  readonly exited: Promise<EngineExitError>;
  readonly watchdog: Watchdog;
  protected readonly process: ChildProcess;
  private readonly waiting: ((reply?: Reply) => void)[] = [];
  private hasEnded = false;
  private kill: (why?: string) => void = () => {};

  constructor(name: string, main: string, options: ForkOptions, stallSeconds?: number) {
    // Native code may print, and stdout is kept for results.
    this.process = fork(main, { serialization: "advanced", execArgv: [], stdio: ["ignore", 2, 2, "ipc"], ...options });
    this.watchdog = new Watchdog(stallSeconds, {
      pid: this.process.pid as number,
      isBusy: () => this.waiting.length > 0,
      ping: () => this.send("ping", undefined),
      onStall: (why) => this.kill(why),
    });
    this.process.on("message", (reply: Reply) => {
      this.watchdog.heard();
      this.waiting.shift()?.(reply);
    });
    // A failed send means that the process is gone, which `exited` reports.
    this.process.on("error", () => {});
    const onParentExit = (): void => this.kill();
    process.once("exit", onParentExit);
    this.exited = new Promise((resolve) => {
      let stall: string | undefined;
      const end = (cause: string): void => {
        process.off("exit", onParentExit);
        this.hasEnded = true;
        this.watchdog.stop();
        resolve(
          new EngineExitError(`The ${name}'s process ${stall ? `${stall}, and was ended` : `ended (${cause})`}.`),
        );
        for (const settle of this.waiting.splice(0)) settle();
      };
      this.kill = (why) => {
        stall ??= why;
        this.process.kill("SIGKILL");
        setTimeout(end, DYING_MS, "SIGKILL").unref();
      };
      this.process.once("exit", (code, signal) =>
        end(signal === "SIGKILL" ? "SIGKILL, as when memory runs out" : (signal ?? `exit code ${code}`)),
      );
    });
  }

  get pid(): number | undefined {
    return this.process.pid;
  }

  async call<Method extends keyof Methods & string>(
    method: Method,
    argument: Parameters<Methods[Method]>[0],
  ): Promise<ReturnType<Methods[Method]>> {
    const reply = this.hasEnded ? undefined : await this.send(method, argument);
    if (!reply) throw await this.exited;
    if ("value" in reply) return reply.value as ReturnType<Methods[Method]>;
    throw reply.startup ? new StartupError(reply.error) : new Error(reply.error);
  }

  async stop(): Promise<void> {
    this.kill();
    await this.exited;
  }

  /** Resolves to undefined if the process ends before it replies. */
  private send(method: string, argument: unknown): Promise<Reply | undefined> {
    return new Promise((resolve) => {
      this.waiting.push(resolve);
      this.process.send({ method, argument });
    });
  }
}
