import type { Engine, Read } from "../engine/step.js";
import { runInMicroBatches } from "../scheduling/micro-batches.js";
import { StartupError } from "../startup-error.js";

/**
 * Runs the largest step that a call can cause, with every output's logits. A GPU takes its scratch memory only at such
 * a step, and aborts if there is none, so a model that loads could otherwise die in the middle of a run.
 */
export async function proveFullStep(engine: Engine, token: number): Promise<void> {
  const { rows, sequences, layerCount, roundsInputs } = engine.limits;
  const tokens: number[] = Array(Math.floor(rows / sequences)).fill(token);
  const runAll = (read: Read, exact: boolean): Promise<unknown> => {
    const runs = Array.from({ length: sequences }, (_, sequence) => ({
      sequence,
      start: 0,
      tokens,
      shifts: [],
      read,
      exact,
    }));
    return runInMicroBatches(engine, { edits: [{ kind: "clear" }], runs, depth: layerCount });
  };
  try {
    await runAll({ labelTokens: [token], optionMass: true, layers: [] }, false);
    // For an exact capture, CUDA also copies each matrix of weights to f32.
    if (roundsInputs) await runAll({ labelTokens: [], optionMass: false, layers: [layerCount - 1] }, true);
  } catch (error) {
    throw new StartupError(
      `The model loads, but a step of ${rows} tokens fails. ${(error as Error).message}\n` +
        "The GPU probably has no memory left for it. " +
        "Use a smaller --context, a smaller model or more GPUs, or stop other programs on this GPU.",
    );
  }
}
