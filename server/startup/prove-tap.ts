import { isDeepStrictEqual } from "node:util";
import type { ModelFacts } from "../engine/load-model.js";
import type { Engine, Reading, Run } from "../engine/step.js";
import type { Branch } from "../scheduling/reading-job.js";
import { NonFiniteError, Scheduler } from "../scheduling/scheduler.js";
import { StartupError } from "../startup-error.js";
import { type TrialShift, trialShifts } from "./trial-shifts.js";

const SAMPLED_LOGITS = 32;
// Batching changes the rounding, more so in a quantised model, but by far less than the steering changes the result.
const NOISE_SHARE = 0.2;
// Back ends have other kernels for small batches, and some of those for large ones round more coarsely.
const ROWS_OF_A_REAL_STEP = 64;
const STEERED_FROM = 1;

// In these, a block needs only the residual from the blocks below. Others, such as Gemma 3n, also read their cache.
const LATE_START_ARCHITECTURES = [
  ...["llama", "smollm3", "granite", "phi3", "olmo2", "gpt2"],
  ...["qwen2", "qwen3", "qwen3moe", "gemma", "gemma2", "gemma3"],
];

export interface Proof {
  /** Whether a row's logits have the same bits alone, in a batch, and in scattered cells of the cache. */
  proveSameBits(): Promise<boolean>;
  /** Whether late steps give what whole ones did. It never throws, since a model is served without them too. */
  proveLateStart(engine: Engine, toTheBit: boolean): Promise<boolean>;
}

/** Refuses a model unless each operation demonstrably acts on the rows that asked for it, and on no others. */
export async function proveTap(engine: Engine, facts: ModelFacts, tokens: number[]): Promise<Proof> {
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

async function prove(engine: Engine, facts: ModelFacts, tokens: number[]): Promise<Proof> {
  const { architecture, layerCount, vocabularySize } = facts;
  const layers = [...new Set([0, layerCount >> 1, layerCount - 1])];
  const labelTokens = Array.from({ length: SAMPLED_LOGITS }, (_, i) =>
    Math.floor((i * vocabularySize) / SAMPLED_LOGITS),
  );
  const branch = (trial?: TrialShift, read: number[] = layers): Branch => ({
    tokens,
    shifts: trial ? [trial.shift] : [],
    // The unsteered row's distribution takes the whole output matrix, where labels may take only their own rows.
    read: { labelTokens, optionMass: false, layers: read, distribution: !trial },
  });
  const fillStep = (some: TrialShift[]): TrialShift[] => {
    const count = Math.max(some.length, Math.ceil(ROWS_OF_A_REAL_STEP / Math.max(1, tokens.length - STEERED_FROM)));
    return Array.from({ length: count }, (_, i) => some[i % some.length]);
  };

  // A new scheduler starts from an empty cache.
  const [plain] = (await new Scheduler(engine).submit([branch()])).readings;
  const shifts = layers.flatMap((layer, i) => trialShifts(layer, STEERED_FROM, plain.residuals[i]));
  const batch = fillStep(shifts);
  const [neighbour, ...steered] = (await new Scheduler(engine).submit([branch(), ...batch.map((one) => branch(one))]))
    .readings;
  // On one cache, so that whatever an early stop leaves in the blocks above it would show.
  const afterStop = new Scheduler(engine);
  await afterStop.submit([{ ...branch(), read: { labelTokens: [], optionMass: false, layers: [0] } }]);
  const [firstAlone] = (await afterStop.submit([branch(shifts[0])])).readings;

  const effectOf = ({ logProbs }: Reading): number => distance(logProbs, plain.logProbs);
  batch.forEach(({ shift: { layer }, name, wanted }, i) => {
    const at = layers.indexOf(layer);
    const miss = distance(steered[i].residuals[at], wanted) / distance(plain.residuals[at], wanted);
    check(miss < NOISE_SHARE, `the shift at block ${layer} is not ${name}`);
    check(effectOf(steered[i]) > 1e-4, `steering block ${layer} left the logits as they were`);
  });
  const noise = NOISE_SHARE * effectOf(steered[0]);
  check(effectOf(neighbour) < noise, "steering one row changed its neighbour");
  check(distance(steered[0].logProbs, firstAlone.logProbs) < noise, "a batch differs from its rows run alone");

  return {
    async proveSameBits() {
      if (engine.limits.batches) return false;
      const pairs = [
        [plain, neighbour],
        [steered[0], firstAlone],
        [plain, await readScattered(engine, branch())],
      ];
      return pairs.every(([one, other]) => isDeepStrictEqual(one, other));
    },

    async proveLateStart(lateEngine, toTheBit) {
      if (layers.length < 3 || !LATE_START_ARCHITECTURES.includes(architecture)) return false;
      const upper = fillStep(shifts.filter(({ shift }) => shift.layer > 0));
      const limits = { ...lateEngine.limits, lateStart: true };
      const late = new Scheduler({ run: (step) => lateEngine.run(step), limits });
      const agrees = (reading: Reading, i: number): boolean => {
        const whole = steered[shifts.indexOf(upper[i])];
        const gap = distance(reading.logProbs, whole.logProbs);
        return toTheBit ? gap === 0 : gap < NOISE_SHARE * effectOf(whole);
      };
      return late.submit([...upper, undefined].map((one) => branch(one, []))).then(
        ({ readings }) => readings.slice(0, -1).every(agrees),
        () => false,
      );
    },
  };
}

/** Frees a cell in front of a prompt before decoding its last token, so that its cells are out of order. */
async function readScattered(engine: Engine, { tokens, read }: Branch): Promise<Reading | undefined> {
  const depth = engine.limits.layerCount;
  const cut = tokens.length - 1;
  const run = (sequence: number, start: number, end?: number): Run => {
    return { sequence, start, tokens: tokens.slice(start, end), shifts: [] };
  };
  await engine.run({ edits: [{ kind: "clear" }], runs: [run(1, 0, 1), run(0, 0, cut)], depth });
  const result = await engine.run({
    edits: [{ kind: "remove", sequence: 1 }],
    runs: [{ ...run(0, cut), read }],
    depth,
  });
  return result.clean ? result.readings[0] : undefined;
}

function distance(a: ArrayLike<number>, b: ArrayLike<number>): number {
  return Math.hypot(...Array.from(a, (value, i) => value - b[i]));
}

function check(holds: boolean, otherwise: string): void {
  if (!holds) throw new Error(otherwise);
}
