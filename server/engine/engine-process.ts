import { type ChildProcess, fork } from "node:child_process";
import { createRequire } from "node:module";
import type { Readable } from "node:stream";
import { StartupError } from "../startup-error.js";
import type { EngineReply } from "./answer-calls.js";
import type { EngineMethods } from "./engine-main.js";
import { FloatReceiver } from "./float-receiver.js";
import { withHugePages } from "./huge-pages.js";
import type { Step, StepResult } from "./step.js";
import { CAPTURE_PIPE, StepPacker, unpackResult } from "./step-wire.js";

export class EngineExitError extends Error {
  override name = "EngineExitError";
}

/** The parent's handle on the engine's process, which answers calls in order. */
export class EngineProcess {
  /** Settles when the process has ended, for whatever reason. */
  readonly exited: Promise<EngineExitError>;
  private readonly child: ChildProcess;
  private readonly waiting: ((reply: EngineReply) => void)[] = [];
  private readonly packer = new StepPacker();
  private readonly captures: FloatReceiver;

  constructor(main: string = createRequire(import.meta.url).resolve("#engine-main")) {
    this.child = fork(main, {
      serialization: "advanced",
      execArgv: [],
      env: withHugePages(process.env),
      // Native code may print, and stdout is kept for results.
      stdio: ["ignore", 2, 2, "ipc", "pipe"],
    });
    this.captures = new FloatReceiver(this.child.stdio[CAPTURE_PIPE] as Readable);
    this.child.on("message", (reply: EngineReply) => this.waiting.shift()?.(reply));
    // A failed send means that the process is gone, which `exited` reports.
    this.child.on("error", () => {});
    const kill = (): boolean => this.child.kill("SIGKILL");
    process.once("exit", kill);
    this.exited = new Promise((resolve) => {
      this.child.once("exit", (code, signal) => {
        process.off("exit", kill);
        const cause = signal === "SIGKILL" ? "SIGKILL, as when memory runs out" : (signal ?? `exit code ${code}`);
        const error = new EngineExitError(`The engine's process ended (${cause}).`);
        resolve(error);
        for (const settle of this.waiting.splice(0)) settle({ error: error.message, startup: false });
      });
    });
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  async call<Method extends keyof EngineMethods>(
    method: Method,
    argument: Parameters<EngineMethods[Method]>[0],
  ): Promise<ReturnType<EngineMethods[Method]>> {
    if (this.hasEnded()) throw await this.exited;
    const reply = await new Promise<EngineReply>((resolve) => {
      this.waiting.push(resolve);
      this.child.send({ method, argument });
    });
    if ("value" in reply) return reply.value as ReturnType<EngineMethods[Method]>;
    if (this.hasEnded()) throw await this.exited;
    throw reply.startup ? new StartupError(reply.error) : new Error(reply.error);
  }

  async step(step: Step): Promise<StepResult> {
    const packed = await this.call("step", this.packer.pack(step));
    const captures = await this.captures.take(packed.count * packed.width);
    if (!captures) throw await this.exited;
    return unpackResult(packed, captures);
  }

  async stop(): Promise<void> {
    this.child.kill("SIGKILL");
    await this.exited;
  }

  private hasEnded(): boolean {
    return this.child.exitCode !== null || this.child.signalCode !== null;
  }
}
