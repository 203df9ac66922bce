import { createWriteStream } from "node:fs";
import { floatsToBytes } from "../../proto/float32.js";
import { StartupError } from "../startup-error.js";
import type { Step } from "./step.js";
import type { Outcome } from "./step-runner.js";
import { CAPTURE_PIPE, type PackedResult, type PackedStep, StepUnpacker } from "./step-wire.js";

export type Reply = { value: unknown } | { error: string; startup: boolean };

const exit = (): never => process.exit();

/** Runs in a child process, and answers the calls that its parent makes through `Child`. */
export function answerCalls(methods: Record<string, (argument: never) => unknown>): void {
  const all: typeof methods = { ...methods, ping: () => true };
  const answer = ({ method, argument }: { method: string; argument: never }): Reply => {
    try {
      return { value: all[method](argument) };
    } catch (error) {
      return { error: (error as Error).message, startup: error instanceof StartupError };
    }
  };
  process.on("message", (call: Parameters<typeof answer>[0]) => {
    process.send?.(answer(call), (parentGone: Error | null) => parentGone && exit());
  });
  process.on("disconnect", exit);
  // A signal may reach the whole process group. The parent decides when this process ends.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});
}

/** The method that `EngineProcess.step` calls. */
export function stepMethod(run: (step: Step) => Outcome): (packed: PackedStep) => PackedResult {
  const unpacker = new StepUnpacker();
  // Node writes to a file from another thread, so the captures are sent even while the next step blocks this thread.
  const pipe = createWriteStream("", { fd: CAPTURE_PIPE }).on("error", exit);
  return (packed) => {
    const { result, captures, width } = run(unpacker.unpack(packed));
    if (captures.length > 0) pipe.write(floatsToBytes(captures));
    return { result, count: captures.length / width, width };
  };
}
