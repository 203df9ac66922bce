import { z } from "zod";
import { thresholdsSchema } from "../evidence/thresholds.js";
import { PAPER_METHODS } from "../vectors/methods/methods.js";
import type { Action } from "../vectors/operations.js";
import { definitionOf, OPERATIONS } from "../vectors/operations.js";
import type { Positions } from "../vectors/steering-vector.js";
import { stressorTextsSchema, templateSchema } from "../wordings/prompt-templates.js";
import { PAPER_STRESSORS } from "../wordings/stressors.js";

import { TARGETS } from "./targets.js";

const names = z.array(z.string()).transform((list) => [...new Set(list)]);
const count = z.int().min(1);

function isPattern(rule: string): boolean {
  try {
    return Boolean(new RegExp(rule));
  } catch {
    return false;
  }
}

export const settingsSchema = z.strictObject({
  methods: names.default(PAPER_METHODS),
  stressors: names.default(PAPER_STRESSORS),
  /** "none" skips the swapped options, the random vectors and the prompting control. */
  controls: z.enum(["all", "none"]).default("all"),
  /** Searched unless given. */
  layer: z.int().min(0).optional(),
  /** Whether the layer is searched with CAA's vectors, or by each method with its own. */
  layerSearch: z.enum(["caa", "own"]).default("caa"),
  /** For all methods, or by method. Calibrated unless given. */
  alpha: z.union([z.number(), z.record(z.string(), z.number())]).optional(),
  /** Calibrates even where α is given, to report Eq. 3's choice beside it. */
  compareCalibration: z.boolean().default(false),
  /** Gives each method one α for all tasks, as the paper's Table 6 does. */
  pool: z.boolean().default(false),
  /** Default: a given vector's own, or else its operation's. */
  positions: z.enum(["response", "all"]).optional(),
  /** One or more, each of which gives a row. Default: add, or a given vector's own. */
  operation: z
    .union(
      [z.enum(OPERATIONS).transform((one) => [one]), z.array(z.enum(OPERATIONS)).min(1)],
      `must be among ${OPERATIONS.join(", ")}`,
    )
    .optional(),
  /** The runtime that the model will be exported to. The defaults are then those that can be baked into weights. */
  for: z.enum(TARGETS).optional(),
  everywhere: z.boolean().optional(),
  keepNorm: z.boolean().optional(),
  /** Judges lowering the behaviour. */
  reduce: z.boolean().optional(),
  /** Also judges all the vectors acting together. */
  combine: z.boolean().optional(),
  /** Also judges this system prompt. */
  systemPrompt: z.string().regex(/\S/, "must have some text").optional(),
  /** For text: the deployment's own system prompt, which every row has. */
  system: z.string().regex(/\S/, "must have some text").optional(),
  /** For text: a regular expression, which scores 1 where it matches. */
  rule: z
    .string()
    .min(1)
    .refine(isPattern, { error: ({ input }) => `must be a regular expression, got "${input}"` })
    .optional(),
  /** For text: the score is the answer's length, as a share of this many words. */
  length: count.optional(),
  /** For text: the judge's Yes/No question. Default: from the trait or the task. */
  ask: z.string().min(1).optional(),
  /** For text: the longest answer. */
  maxTokens: count.default(128),
  /** For text. At 0 the model always takes the likeliest token. */
  temperature: z.number().min(0).max(100).default(0.8),
  scale: z.enum(["relative", "paper"]).default("relative"),
  /** Adds each extraction pair again with its options swapped. Default: only if the pairs are skewed by letter. */
  balance: z.boolean().optional(),
  calibration: z.int().min(0).optional(),
  testSize: count.optional(),
  capabilitySize: count.default(500),
  /** The most items in any split or benchmark. */
  limit: count.optional(),
  seed: z.int().min(0).default(0),
  /** How many times extraction and calibration are done, each with the next seed. */
  seeds: count.max(100).default(1),
  /** Adds FOS to Align and LDC. */
  diagnostics: z.boolean().default(false),
  diagnosticStressor: z.string().default("base64"),
  thresholds: thresholdsSchema.prefault({}),
  /** A frame for every prompt. */
  template: templateSchema.optional(),
  /** Other wording for our stressors, or new ones, which run unless `stressors` is given without them. */
  stressorTexts: stressorTextsSchema.optional(),
});

export type Settings = z.output<typeof settingsSchema>;
export type SettingsInput = z.input<typeof settingsSchema>;

export function givenAlpha({ alpha }: Pick<Settings, "alpha">, method: string): number | undefined {
  return typeof alpha === "object" ? alpha[method] : alpha;
}

export function positionsOf(
  settings: Pick<Settings, "positions">,
  vector: Action & { positions?: Positions },
): Positions {
  return settings.positions ?? vector.positions ?? definitionOf(vector).positions;
}

/** The α in the settings, or else the vector's own. */
export function fixedAlpha(
  settings: Pick<Settings, "alpha">,
  vector: { method: string; alpha?: number },
): number | undefined {
  return givenAlpha(settings, vector.method) ?? vector.alpha;
}
