import { StartupError } from "../startup-error.js";

export type EngineReply = { value: unknown } | { error: string; startup: boolean };

/** The child's side of an `EngineProcess`. */
export function answerCalls(methods: Record<string, (argument: never) => unknown>): void {
  const answer = ({ method, argument }: { method: string; argument: never }): EngineReply => {
    try {
      return { value: methods[method](argument) };
    } catch (error) {
      return { error: (error as Error).message, startup: error instanceof StartupError };
    }
  };
  const exit = (): never => process.exit();
  process.on("message", (call: Parameters<typeof answer>[0]) => {
    process.send?.(answer(call), (parentGone: Error | null) => parentGone && exit());
  });
  process.on("disconnect", exit);
  // A signal may reach the whole process group. The parent decides when the engine ends.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});
}
