import type { ModelFacts } from "../engine/load-model.js";
import type { Engine, Reading } from "../engine/step.js";
import type { KeyedShift } from "../scheduling/path.js";
import type { Branch } from "../scheduling/reading-job.js";
import { NonFiniteError, Scheduler } from "../scheduling/scheduler.js";
import { StartupError } from "../startup-error.js";

const SAMPLED_LOGITS = 32;
// Batching changes the rounding, more so in a quantised model, but by far less than the steering changes the result.
const NOISE_SHARE = 0.2;

// Those in which a block takes nothing from the blocks below but the residual. Gemma 3n, for one, also takes their cache.
const LATE_START_ARCHITECTURES = ["llama", "qwen2", "qwen3", "gemma", "gemma2", "gemma3", "gpt2"];

/**
 * Refuses a model unless steering demonstrably acts on the rows that asked for it, and on no others. Says whether late
 * steps give what whole ones do.
 */
export async function proveTap(engine: Engine, facts: ModelFacts, tokens: number[]): Promise<{ lateStart: boolean }> {
  try {
    return await prove(engine, facts, tokens);
  } catch (error) {
    const cause =
      error instanceof NonFiniteError
        ? `its output is not finite in ${facts.precision} (try --precision bf16 or f32)`
        : (error as Error).message;
    throw new StartupError(`Steering could not be proved on this ${facts.architecture} model: ${cause}`);
  }
}

async function prove(
  engine: Engine,
  { architecture, layerCount, width, vocabularySize }: ModelFacts,
  tokens: number[],
): Promise<{ lateStart: boolean }> {
  const layers = [...new Set([0, layerCount >> 1, layerCount - 1])];
  const labelTokens = Array.from({ length: SAMPLED_LOGITS }, (_, i) =>
    Math.floor((i * vocabularySize) / SAMPLED_LOGITS),
  );
  const branch = (...shifts: KeyedShift[]): Branch => ({
    tokens,
    shifts,
    read: { labelTokens, optionMass: false, layers },
  });
  // A new scheduler starts from an empty cache.
  const run = async (...branches: Branch[]): Promise<Reading[]> =>
    (await new Scheduler(engine).submit(branches)).readings;

  const [plain] = await run(branch());
  const vector = Float32Array.from({ length: width }, (_, i) => Math.sign(Math.sin((i + 1) ** 2)) / Math.sqrt(width));
  const shifts = layers.map((layer, i): KeyedShift => {
    return { vector, layer, alpha: Math.hypot(...plain.residuals[i]), from: tokens.length - 1, key: `${layer}` };
  });
  const [first, neighbour, ...rest] = await run(branch(shifts[0]), branch(), ...shifts.slice(1).map((s) => branch(s)));
  // On one cache, so that whatever an early stop leaves in the blocks above it would show.
  const afterStop = new Scheduler(engine);
  await afterStop.submit([{ ...branch(), read: { labelTokens: [], optionMass: false, layers: [0] } }]);
  const [firstAlone] = (await afterStop.submit([branch(shifts[0])])).readings;

  [first, ...rest].forEach((steered, i) => {
    const { layer, alpha } = shifts[i];
    const expected = plain.residuals[i].map((value, j) => value + alpha * vector[j]);
    check(distance(steered.residuals[i], expected) < NOISE_SHARE * alpha, `the shift at block ${layer} is not α·v`);
    const effect = distance(steered.logProbs, plain.logProbs);
    check(effect > 1e-4, `steering block ${layer} left the logits as they were`);
  });
  const effect = distance(first.logProbs, plain.logProbs);
  check(distance(neighbour.logProbs, plain.logProbs) < NOISE_SHARE * effect, "steering one row changed its neighbour");
  check(
    distance(first.logProbs, firstAlone.logProbs) < NOISE_SHARE * effect,
    "a batch differs from its rows run alone",
  );

  if (rest.length < 2 || !LATE_START_ARCHITECTURES.includes(architecture)) return { lateStart: false };
  const upperOnly = (one: Branch): Branch => ({ ...one, read: { ...one.read, layers: [] } });
  const late = new Scheduler({ run: (step) => engine.run(step), limits: { ...engine.limits, lateStart: true } });
  const { readings } = await late.submit([...shifts.slice(1).map((s) => branch(s)), branch()].map(upperOnly));
  const agrees = ({ logProbs }: Reading, i: number): boolean =>
    distance(readings[i].logProbs, logProbs) < NOISE_SHARE * distance(logProbs, plain.logProbs);
  return { lateStart: rest.every(agrees) };
}

function distance(a: ArrayLike<number>, b: ArrayLike<number>): number {
  return Math.hypot(...Array.from(a, (value, i) => value - b[i]));
}

function check(holds: boolean, otherwise: string): void {
  if (!holds) throw new Error(otherwise);
}
