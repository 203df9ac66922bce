import type { ModelFacts } from "../engine/load-model.js";
import type { Engine, Operation, Reading } from "../engine/step.js";
import type { KeyedShift } from "../scheduling/path.js";
import type { Branch } from "../scheduling/reading-job.js";
import { NonFiniteError, Scheduler } from "../scheduling/scheduler.js";
import { StartupError } from "../startup-error.js";

const SAMPLED_LOGITS = 32;
// Batching changes the rounding, more so in a quantised model, but by far less than the steering changes the result.
const NOISE_SHARE = 0.2;
// Back ends have other kernels for small batches, and some of those for large ones round more coarsely.
const ROWS_OF_A_REAL_STEP = 64;
const STEERED_FROM = 1;

// Those in which a block takes nothing from the blocks below but the residual. Gemma 3n, for one, also takes their cache.
const LATE_START_ARCHITECTURES = [
  ...["llama", "smollm3", "granite", "phi3", "olmo2", "gpt2"],
  ...["qwen2", "qwen3", "qwen3moe", "gemma", "gemma2", "gemma3"],
];

export interface Proof {
  /** Whether late steps give what whole ones did. It never throws, since a model is served without them too. */
  proveLateStart(engine: Engine): Promise<boolean>;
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
  const branch = (shift?: KeyedShift, read: number[] = layers): Branch => ({
    tokens,
    shifts: shift ? [shift] : [],
    read: { labelTokens, optionMass: false, layers: read },
  });
  const fillStep = (some: KeyedShift[]): KeyedShift[] => {
    const count = Math.max(some.length, Math.ceil(ROWS_OF_A_REAL_STEP / Math.max(1, tokens.length - STEERED_FROM)));
    return Array.from({ length: count }, (_, i) => some[i % some.length]);
  };

  // A new scheduler starts from an empty cache.
  const [plain] = (await new Scheduler(engine).submit([branch()])).readings;
  const shifts = layers.flatMap((layer, i) => shiftsAt(layer, plain.residuals[i]));
  const batch = fillStep(shifts);
  const [neighbour, ...steered] = (await new Scheduler(engine).submit([branch(), ...batch.map((one) => branch(one))]))
    .readings;
  // On one cache, so that whatever an early stop leaves in the blocks above it would show.
  const afterStop = new Scheduler(engine);
  await afterStop.submit([{ ...branch(), read: { labelTokens: [], optionMass: false, layers: [0] } }]);
  const [firstAlone] = (await afterStop.submit([branch(shifts[0])])).readings;

  const effectOf = ({ logProbs }: Reading): number => distance(logProbs, plain.logProbs);
  batch.forEach((shift, i) => {
    const { layer, operation, keepNorm } = shift;
    const at = layers.indexOf(layer);
    const wanted = expected(plain.residuals[at], shift);
    const name = operation === "add" ? `α·v${keepNorm ? " with the norm kept" : ""}` : `what ${operation} gives`;
    const miss = distance(steered[i].residuals[at], wanted) / distance(plain.residuals[at], wanted);
    check(miss < NOISE_SHARE, `the shift at block ${layer} is not ${name}`);
    check(effectOf(steered[i]) > 1e-4, `steering block ${layer} left the logits as they were`);
  });
  const noise = NOISE_SHARE * effectOf(steered[0]);
  check(effectOf(neighbour) < noise, "steering one row changed its neighbour");
  check(distance(steered[0].logProbs, firstAlone.logProbs) < noise, "a batch differs from its rows run alone");

  return {
    async proveLateStart(lateEngine) {
      if (layers.length < 3 || !LATE_START_ARCHITECTURES.includes(architecture)) return false;
      const upper = fillStep(shifts.filter(({ layer }) => layer > 0));
      const limits = { ...lateEngine.limits, lateStart: true };
      const late = new Scheduler({ run: (step) => lateEngine.run(step), limits });
      const agrees = (reading: Reading, i: number): boolean => {
        const whole = steered[shifts.indexOf(upper[i])];
        return distance(reading.logProbs, whole.logProbs) < NOISE_SHARE * effectOf(whole);
      };
      return late.submit([...upper, undefined].map((one) => branch(one, []))).then(
        ({ readings }) => readings.slice(0, -1).every(agrees),
        () => false,
      );
    },
  };
}

/** One of each kind, each of which moves this residual by about its own length. */
function shiftsAt(layer: number, residual: Float32Array): KeyedShift[] {
  const length = Math.hypot(...residual);
  const across = unit(residual.map((_, i) => Math.sign(Math.sin((i + 1) ** 2))));
  const slanted = unit(residual.map((value, i) => value / length + across[i]));
  const kinds: [Operation, Float32Array, number, boolean][] = [
    ["add", across, length, false],
    ["add", across, 2 * length, true],
    ["ablate", slanted, 1, false],
    ["set", slanted, -length / 2, false],
    ["cap", slanted, -length / 4, false],
  ];
  return kinds.map(([operation, vector, alpha, keepNorm], i) => {
    return { operation, vector, alpha, keepNorm, layer, from: STEERED_FROM, turn: 0, key: `${layer} ${i}` };
  });
}

/** Worked out apart from the engine's own code. */
function expected(residual: Float32Array, { operation, vector, alpha, keepNorm }: KeyedShift): Float32Array {
  const component = residual.reduce((sum, value, i) => sum + value * vector[i], 0);
  const wanted = {
    add: component + alpha,
    ablate: (1 - alpha) * component,
    set: alpha,
    cap: Math.min(component, alpha),
  };
  const moved = residual.map((value, i) => value + (wanted[operation] - component) * vector[i]);
  const scale = keepNorm ? Math.hypot(...residual) / Math.hypot(...moved) : 1;
  return moved.map((value) => value * scale);
}

function unit(values: Float32Array): Float32Array {
  const length = Math.hypot(...values);
  return values.map((value) => value / length);
}

function distance(a: ArrayLike<number>, b: ArrayLike<number>): number {
  return Math.hypot(...Array.from(a, (value, i) => value - b[i]));
}

function check(holds: boolean, otherwise: string): void {
  if (!holds) throw new Error(otherwise);
}
