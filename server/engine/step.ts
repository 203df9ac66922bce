// What the scheduler and the engine's process say to each other.

/** Adds `alpha * vector` to the output of block `layer`, at every position from `from` on. */
export interface Shift<Row = Float32Array> {
  vector: Row;
  layer: number;
  alpha: number;
  from: number;
}

export interface Sampling {
  temperature: number;
  topK: number;
  topP: number;
  /** Of this one draw. */
  seed: number;
}

/** What to read at a run's last row. */
export interface Read {
  labelTokens: number[];
  optionMass: boolean;
  layers: number[];
  sampling?: Sampling;
}

export function needsLogits({ labelTokens, sampling }: Read): boolean {
  return labelTokens.length > 0 || sampling !== undefined;
}

export interface Reading<Row = Float32Array> {
  /** Normalised over `labelTokens`. */
  logProbs: number[];
  optionMass?: number;
  /** The sampled token, or NaN where the logits are not finite. */
  token?: number;
  /** In the order of `layers`. */
  residuals: Row[];
}

/** Consecutive rows of one sequence. */
export interface Run<Row = Float32Array> {
  sequence: number;
  start: number;
  tokens: number[];
  shifts: Shift<Row>[];
  read?: Read;
  /** Asks for this block's output at each of the run's positions from `from` on. */
  keep?: { layer: number; from: number };
  /** In a late step: each row's output of the entry layer, before any shift. */
  entry?: Row[];
}

export type CacheEdit =
  | { kind: "clear" }
  | { kind: "remove"; sequence: number }
  | { kind: "fork"; from: number; sequence: number; length: number };

/** One micro-batch. The edits apply first. */
export interface Step<Row = Float32Array> {
  edits: CacheEdit[];
  runs: Run<Row>[];
  /** How many blocks the runs need. Those above may be skipped. */
  depth: number;
  /** Makes it a late step, which skips the blocks up to this one, and leaves nothing in their cache. */
  entryLayer?: number;
}

export type StepResult<Row = Float32Array> =
  /** One entry for each run. */
  | { clean: true; readings: (Reading<Row> | undefined)[]; kept: Row[][] }
  /** The cache must be cleared, and the step's work done again. */
  | { clean: false; nonFiniteRuns: number[] };

export interface StepLimits {
  rows: number;
  sequences: number;
  cells: number;
  /** The model's sliding window, or 0. */
  window: number;
  layerCount: number;
  /** Whether late steps have been proved on this model and device. */
  lateStart?: boolean;
  /** Whether to send a step while the last one runs. A newcomer then waits one step more. */
  planAhead?: boolean;
}

export interface Engine {
  limits: StepLimits;
  /** Steps run in the order of the calls. */
  run(step: Step): Promise<StepResult>;
}
