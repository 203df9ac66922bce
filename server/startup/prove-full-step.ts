import type { Engine, Run } from "../engine/step.js";
import { runInMicroBatches } from "../scheduling/micro-batches.js";
import { StartupError } from "../startup-error.js";

/**
 * Runs the largest step that a call can cause, with every output's logits. A GPU takes its scratch memory only at such
 * a step, and aborts if there is none, so a model that loads could otherwise die in the middle of a run.
 */
export async function proveFullStep(engine: Engine, token: number): Promise<void> {
  const { rows, sequences, layerCount } = engine.limits;
  const tokens: number[] = Array(Math.floor(rows / sequences)).fill(token);
  const runs = Array.from({ length: sequences }, (_, sequence): Run => {
    // One row that needs the whole vocabulary makes the engine compute it for all of them.
    return {
      sequence,
      start: 0,
      tokens,
      shifts: [],
      read: { labelTokens: [token], optionMass: sequence === 0, layers: [] },
    };
  });
  await runInMicroBatches(engine, { edits: [{ kind: "clear" }], runs, depth: layerCount }).catch(
    ({ message }: Error) => {
      throw new StartupError(
        `The model loads, but a step of ${rows} tokens fails. ${message}\nThe GPU probably has no memory left for it. ` +
          "Use a smaller --context, a smaller model or more GPUs, or stop other programs on this GPU.",
      );
    },
  );
}
