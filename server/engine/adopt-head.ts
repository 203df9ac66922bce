import type { OutputHead } from "./output-head.js";
import type { Reading } from "./step.js";
import type { StepRunner } from "./step-runner.js";

const SAMPLED_TOKENS = 32;
// The device rounds the inputs of its products (to 8 bits in a quantised model) and the host does not, so the two differ.
const NOISE_SHARE = 0.05;

/** Decodes one token, traces the output head in its graph, and gives the runner that head if it makes the same logits. */
export function adoptHead(
  runner: StepRunner,
  { layerCount, vocabularySize }: { layerCount: number; vocabularySize: number },
  trace: () => OutputHead | undefined,
): void {
  const labelTokens = Array.from({ length: SAMPLED_TOKENS }, (_, i) =>
    Math.floor((i * vocabularySize) / SAMPLED_TOKENS),
  );
  const centredLogits = (): number[] => {
    const read = { labelTokens, optionMass: false, layers: [] };
    const runs = [{ sequence: 0, start: 0, tokens: [labelTokens[1]], shifts: [], read }];
    const { result } = runner.run({ edits: [{ kind: "remove", sequence: 0 }], runs, depth: layerCount });
    if (!result.clean) throw new Error("not finite");
    const { logProbs } = result.readings[0] as Reading<number>;
    const mean = logProbs.reduce((a, b) => a + b) / SAMPLED_TOKENS;
    return logProbs.map((value) => value - mean);
  };
  try {
    const whole = centredLogits();
    runner.head = trace();
    if (!runner.head) return;
    const gaps = centredLogits().map((value, i) => value - whole[i]);
    if (!(Math.hypot(...gaps) < NOISE_SHARE * Math.hypot(...whole))) runner.head = undefined;
  } catch {
    // If the model cannot decode at all, the proof that runs next will say why.
    runner.head = undefined;
  }
}
