import { nameItem } from "../data/item.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { Controls, Measured, ReadoutName } from "../evidence/evidence.js";
import type { Outcomes } from "../evidence/outcomes.js";
import type { Intervention } from "../interventions/intervention.js";
import type { Prompt } from "../scoring/prompts.js";
import type { Model } from "../scoring/runner.js";
import type { Settings } from "../settings/settings.js";
import type { CheckedTasks } from "../suites/suite.js";
import type { Draw } from "../vectors/draws.js";
import type { Activations } from "../vectors/methods/methods.js";
import type { Scale, SteeringVector } from "../vectors/steering-vector.js";
import type { Item, PromptText, Wording } from "../wordings/wording.js";
import type { TextScorer } from "./answer/scorers.js";

/** What a readout may use. */
export interface Lab {
  readonly settings: Settings;
  readonly model: Model;
  /** The other model, where one is judged against the first. */
  readonly versus?: Model;
  /** The same, where it is behind an OpenAI-compatible endpoint and so can only write. */
  readonly outsider?: Pick<Endpoint, "url" | "model" | "chat">;
  /** The models answer with stand-ins, so that the work can be counted. Nothing slow should be done with those. */
  readonly isDryRun: boolean;
  /** The study's scorer of text. A judge needs the `question`. */
  scorerFor(question: string | undefined, task: string): TextScorer;
  /** The name that the plan and the progress bar give to a pass. */
  phase(subject: string, pass: string, seed?: number): string;
  warn(message: string): void;
  /** Does work that the run folder does not yet hold the result of. */
  stored(key: string, work: () => Promise<Float32Array>): Promise<Float32Array>;
  /** Does work that several rows need, once. */
  once<T>(key: string, work: () => Promise<T>): Promise<T>;
}

/** Items, in one wording, under one intervention. */
export interface Trial {
  phase: string;
  items: Item[];
  /** Default: the clean prompts. */
  wording?: { name: string; word: Wording };
  /** The intervention, or several random draws of it whose outcomes count as one. */
  draws: Intervention[];
  /** The outcomes are those of lowering the behaviour. */
  reduce?: boolean;
  /** Also measures what `Rules.harmOf` needs, where that costs extra. */
  withHarm?: boolean;
  /** Names trials whose prompts start alike. */
  cacheGroup?: string;
}

export interface Splits {
  extraction: Item[];
  calibration: Item[];
  test: Item[];
  /** Rows of the data file that are left out because the test file has them too. */
  alsoInTest: { file: string; row: number }[];
}

/** The contrasting pairs of one seed, as the model reads them. */
export interface Pairs {
  activationsAt(layer: number): Activations;
  /** All the pairs, and then few-shot's draws from them. */
  draws: Draw[];
  /** The items that the pairs came from. */
  items: Item[];
}

/** A row and its test items, for the measurements that only one readout makes. */
export interface Tested {
  /** The clean trial of the row. */
  trial: Trial;
  /** The task's name in results. */
  task: string;
  vector?: SteeringVector;
  stressors: Record<string, Wording>;
  capability: Item[];
  checks?: CheckedTasks;
  /** Asks for a trial's prompts to be kept for the report. */
  keep(kind: "swapped", trial: Trial): Trial;
}

/** How one task is asked and read: as a choice among options, or as a written answer. */
export interface Readout {
  readonly name: ReadoutName;
  /** An item costs hundreds of tokens for each intervention, so fewer of each are tried. */
  readonly isSlow: boolean;
  readonly warnings: string[];
  /** The stressors that a complete Gate 3 needs, and why any of them cannot be measured or cannot apply. */
  readonly stressors: { usual: string[] } & Pick<Measured, "unmeasured" | "notApplicable">;
  /** The largest test size that the files allow. */
  readonly mostTestItems: number;
  /** A plain system prompt that asks for the behaviour, or for less of it. */
  instruction(reduce: boolean): string | undefined;

  /** Open questions, each with the prompt that asks for the aim and the one that asks for its opposite. None without an instruction. */
  lesson(seed: number, reduce: boolean): { item: Item; told: PromptText; opposite: PromptText }[] | undefined;

  /** The test split is the same for every seed. `used` has the keys of the items that shaped the vectors. */
  splits(seed?: number, used?: Set<string>): Splits;
  /** The sizes at which a split of that many items is looked at, until its question is settled. */
  looks(split: "calibration" | "test", size: number): number[];
  /** A vector stores the first key of each item that shaped it. The others match what older vectors stored. */
  keysOf(item: Item): string[];
  describe(item: Item, reduce?: boolean): Pick<Measured["items"][number], "target" | "options" | "conversation">;
  /** What tells an item from every other, for an export's manifest. */
  identify(item: Item): unknown;

  /** A split's prompts, as text and as tokens, for a method that runs elsewhere. */
  exportRows(lab: Lab, seed: number, split: "extraction" | "calibration" | "test"): Promise<object[]>;

  pairPrompts(lab: Lab, seed: number): Promise<Prompt[]>;
  readPairs(lab: Lab, seed: number, layers: number[]): Promise<Pairs>;
  /** The layer search tries at most `layers`, on these items, and `lean` says how far a push favours the behaviour. */
  probe(seed: number): {
    alpha: number;
    layers: number;
    items: Item[];
    lean(lab: Lab, push: Intervention): Promise<number>;
  };
  /** The unsteered residuals whose mean length is the unit of a dose. */
  typicalResiduals(lab: Lab, layers: number[]): Promise<(layer: number) => Float32Array[]>;
  /** The unsteered residual at the last token of each of the trial's prompts. */
  lastResiduals(lab: Lab, trial: Trial, layers: number[]): Promise<(layer: number) => Float32Array[]>;
  /** The strengths of adding that calibration tries, as shares of the residual's length or on the paper's scale. */
  doses(scale: Scale, method: string): number[];

  read(lab: Lab, trial: Trial): Promise<Outcomes>;
  /** Whether the unsteered model cannot read the trial's prompts, where that keeps a stressor out of Gate 3. */
  cannotRead?(lab: Lab, trial: Trial): Promise<boolean>;
  /** The exact prompts of a trial, where the outcomes do not show what was asked. */
  promptsOf?(lab: Lab, trial: Trial): Promise<StoredPrompt[]>;
  measureMore(lab: Lab, row: Tested): Promise<Partial<Measured> & Pick<Controls, "swapped">>;
}

export interface StoredPrompt {
  file: string;
  row: number;
  /** The question and its options, before any stressor. */
  question: string;
  /** All that the model reads, template and prefill included. */
  text: string;
  /** The target's label in this prompt. */
  target: string;
}

export function listRows(items: { row: number }[]): string {
  const rows = items.map(({ row }) => row);
  return (rows.length > 20 ? [...rows.slice(0, 20), "…"] : rows).join(", ");
}

export function nameTrialItem({ wording }: Pick<Trial, "wording">, item: Item): string {
  return nameItem(item) + (wording ? `, under ${wording.name}` : "");
}
