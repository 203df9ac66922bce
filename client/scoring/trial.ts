import type { Item } from "../data/item.js";
import type { Intervention } from "../interventions/intervention.js";
import type { Wording } from "../wordings/wording.js";

/** What is read of a choice, besides the labels' probabilities. */
export interface Readout {
  optionMass?: boolean;
  /** The residual at the last input token, after each of these blocks. */
  residualLayers?: number[];
  /** In place of all that: the residual at each label, after each of these blocks. */
  labelLayers?: number[];
}

/** Items, put in one wording, under each of some interventions. */
export interface Trial {
  /** What the plan and the progress call it. */
  phase: string;
  items: Item[];
  wording: Wording;
  /** They have one system prompt and one model, and so the same prompts. */
  interventions: Intervention[];
  readout?: Readout;
  /** Names the trials in a row whose prompts start alike, so that the server keeps them for that long. */
  cacheGroup?: string;
}
