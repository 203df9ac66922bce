// What the scheduler and the engine's process say to each other.

/** `up · f(down · h + bias)`. Both matrices have a row of the model's width for each entry of `bias`. */
export interface LowRank<Matrix = Float32Array> {
  down: Matrix;
  up: Matrix;
  bias: number[];
  /** Whether f is a ReLU. Otherwise it changes nothing. */
  relu: boolean;
}

/**
 * Makes h, the output of block `layer`, into `h + alpha · (vector + lowRank(h))` at every position from `from` on.
 * Every operation of the proto is a case of this.
 */
export interface Shift<Matrix = Float32Array> {
  alpha: number;
  vector?: Matrix;
  lowRank?: LowRank<Matrix>;
  /** Scales the result back to the length of h. */
  keepNorm: boolean;
  /** Half a block less is the residual between that block's attention and its MLP, and −1 is the embedding. */
  layer: number;
  from: number;
  /** Its place in the order of that layer's shifts. */
  turn: number;
}

export interface Sampling {
  temperature: number;
  topK: number;
  topP: number;
  /** Of this one draw. */
  seed: number;
  /** What is added to the logits of some tokens. */
  logitBias?: Map<number, number>;
  /** Lower the logit of each token in `written`: by `presence` once, and by `frequency` for each time that it is there. */
  penalties?: { presence: number; frequency: number };
  /** The answer so far. It is given only with penalties. */
  written?: number[];
}

/** What to read at a run's last row. */
export interface Read {
  labelTokens: number[];
  optionMass: boolean;
  layers: number[];
  distribution?: boolean;
  sampling?: Sampling;
  /** Asks for the sampled token's score, with this many alternatives. */
  alternatives?: number;
}

export function needsVocabulary({ optionMass, distribution, sampling }: Read): boolean {
  return optionMass || Boolean(distribution) || sampling !== undefined;
}

export function needsLogits(read: Read): boolean {
  return read.labelTokens.length > 0 || needsVocabulary(read);
}

export interface TokenScore {
  token: number;
  logProb: number;
  alternatives: TokenScore[];
}

export interface Reading<Row = Float32Array> {
  /** Normalised over `labelTokens`. */
  logProbs: number[];
  optionMass?: number;
  distribution?: Float32Array;
  /** The sampled token, or NaN where the logits are not finite. */
  token?: number;
  tokenScore?: TokenScore;
  /** In the order of `layers`. */
  residuals: Row[];
}

/** What to read at every position from `from` on. */
export interface Span {
  from: number;
  /** The blocks whose outputs are read. */
  layers: number[];
  /** Asks for each of those outputs, in place of their sums. */
  eachRow?: boolean;
  /** Asks for their products with these vectors, one for each of `layers`, in place of their sums. */
  directions?: Float32Array[];
  /** Whether an earlier step had the span's first rows, so that the sums go on from those of that step. */
  continues?: boolean;
  /** The token to score at each position, as far as there are any. */
  targets: number[];
  alternatives: number;
}

/** Whether its rows count among a step's outputs, the only rows that the last block computes. */
export function readsOutputs({ targets, layers }: Span, layerCount: number): boolean {
  return targets.length > 0 || layers.includes(layerCount - 1);
}

/** Each list but `tokens` has an entry for each of the span's layers, or is empty if it was not asked for. */
export interface SpanReading<Row = Float32Array> {
  tokens: TokenScore[];
  /** The sum of the span's rows so far, and the sum of their lengths. */
  sums: Row[];
  normSums: number[];
  rows: Row[][];
  products: number[][];
}

/** Consecutive rows of one sequence. */
export interface Run {
  sequence: number;
  start: number;
  tokens: number[];
  shifts: Shift[];
  read?: Read;
  /** The part of a span that lies within the run. */
  span?: Span;
  /** Asks for this block's output at each of the run's positions from `from` on. */
  keep?: { layer: number; from: number };
  /** As in `Path`. All runs of a micro-batch agree on it. */
  exact?: boolean;
  /** In a late step: each row's output of the entry layer, before any shift. */
  entry?: Float32Array[];
}

export type CacheEdit =
  | { kind: "clear" }
  | { kind: "remove"; sequence: number }
  | { kind: "fork"; from: number; sequence: number; length: number };

/** One micro-batch for the engine. The edits of the cache apply before its rows are decoded. */
export interface Step {
  edits: CacheEdit[];
  runs: Run[];
  /** How many blocks the runs need. Those above may be skipped. */
  depth: number;
  /** Makes it a late step, which skips the blocks up to this one, and leaves nothing in their cache. */
  entryLayer?: number;
}

export type StepResult<Row = Float32Array> =
  /** One entry for each run. */
  | { clean: true; readings: (Reading<Row> | undefined)[]; spans: (SpanReading<Row> | undefined)[]; kept: Row[][] }
  /** The cache must be cleared, and the step's work done again. */
  | { clean: false; nonFiniteRuns: number[] };

/** What a model's memory of earlier tokens allows. The scheduler knows no more of its architecture. */
export interface MemoryRules {
  /** From this length on, a sequence forks only at its end: the sliding window, 1 for a recurrent state, or 0. */
  window: number;
  /** Restricts which runs may share a micro-batch. Neighbours are sequences with consecutive numbers. */
  batches?: "equal runs" | "equal runs of neighbours";
  /** Whether no step may stop early. Each recurrent block also moves the states of sequences that are not in the step. */
  needsEveryBlock?: boolean;
}

export interface StepLimits extends MemoryRules {
  rows: number;
  /** The most sequences in the cache, which is also the most outputs of a step. */
  sequences: number;
  cells: number;
  layerCount: number;
  /** Whether late steps have been proved on this model and device. */
  lateStart?: boolean;
  /** Whether products round their inputs to bf16, unless a step's runs are `exact`. */
  roundsInputs?: boolean;
  /** Whether attention skips the cells of other sequences, so that a full cache costs next to nothing. */
  skipsOtherCells?: boolean;
  /** Whether to send a step while the last one runs. A newcomer then waits one step more. */
  planAhead?: boolean;
}

export interface Engine {
  limits: StepLimits;
  /** Steps run in the order of the calls. */
  run(step: Step): Promise<StepResult>;
}
