import { z } from "zod";
import { quoted } from "./data/printable.js";
import { FaithSteerError } from "./errors.js";
import { PAPER_METHODS } from "./methods/methods.js";
import { stressorTextsSchema, templateSchema } from "./prompt-templates.js";
import { PAPER_STRESSORS } from "./stressors.js";
import { didYouMean } from "./suggest.js";

const names = z.array(z.string()).transform((list) => [...new Set(list)]);
const count = z.int().min(1);

/** The bounds of the paper's Table 7. All are inclusive. */
export const thresholdsSchema = z.strictObject({
  apc: z.number().min(0).max(1).default(0.7),
  deltaApc: z.number().min(-1).max(1).default(0.15),
  deltaAcc: z.number().min(-1).max(1).default(0.05),
  var: z.number().min(0).max(1).default(0.02),
  deltaAccCap: z.number().min(-1).max(1).default(-0.02),
  retention: z.number().min(0).default(0.8),
});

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
  positions: z.enum(["response", "all"]).default("response"),
  scale: z.enum(["relative", "paper"]).default("relative"),
  /** Adds each extraction pair again with its options swapped. */
  balance: z.boolean().default(false),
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
export type Thresholds = Settings["thresholds"];

/** Fills in the defaults, or throws with the field, the bound and the value. */
export function resolve<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  ...where: string[]
): z.output<Schema> {
  const result = schema.safeParse(input, { reportInput: true, error: unknownKey });
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const got = ["unrecognized_keys", "custom"].includes(issue.code) ? "" : `, got ${quoted(issue.input)}`;
  throw new FaithSteerError(`${[...where, ...issue.path].join(".") || "settings"}: ${issue.message}${got}`);
}

function unknownKey(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== "unrecognized_keys") return undefined;
  const known = Object.keys((issue.inst as z.ZodObject).shape);
  const [key] = issue.keys;
  return `unknown key "${key}"${didYouMean(key, known) || `. The keys are ${known.join(", ")}`}`;
}

export function requireKnown(field: string, given: string[], known: string[]): void {
  const unknown = given.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new FaithSteerError(
    `${field}: must be among ${known.join(", ")}, got "${unknown}"${didYouMean(unknown, known)}`,
  );
}

export function givenAlpha({ alpha }: Pick<Settings, "alpha">, method: string): number | undefined {
  return typeof alpha === "object" ? alpha[method] : alpha;
}
