import { Flags, type Interfaces } from "@oclif/core";
import { z } from "zod";
import { COLUMN_ROLES } from "../../client/entry/data.js";
import { thresholdsSchema } from "../../client/entry/report.js";
import { stressorTextsSchema, templateSchema } from "../../client/entry/study.js";
import { explorationFlags, runFlags } from "../flags.js";

export const CONFIG_VERSION = 2;
export const SCHEMA_FILE = "faithsteer.schema.json";

export type Flag = Interfaces.OptionFlag<unknown> & { multiple?: boolean; min?: number };

const NOT_SETTINGS = ["config", "json", "dry-run", "verbose", "help-all"];

/** Each flag of `run` and `explore` is a key of the same name, so that the two cannot drift apart. */
export const CONFIG_FLAGS = Object.fromEntries(
  Object.entries({ ...runFlags, ...explorationFlags }).filter(([name]) => !NOT_SETTINGS.includes(name)),
) as unknown as Record<string, Flag>;

const oneOrMore = z.union([z.string(), z.array(z.string())]);
const optionalParts = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodType => z.strictObject(shape).partial();

/** Where a file can say it better than a flag's text. */
const STRUCTURED: Record<string, z.ZodType> = {
  alpha: z.union([z.number(), z.record(z.string(), z.number())]),
  temperature: z.coerce.number(),
  alphas: z.array(z.coerce.number()),
  "answer-base": z.literal([0, 1, "text", "label"]),
  columns: optionalParts(Object.fromEntries(COLUMN_ROLES.map((role) => [role, z.string()]))),
  thresholds: thresholdsSchema,
};

export const LISTS = ["server", "tasks", "methods", "stressors", "operation", "require"];

function valueSchema(name: string, flag: Flag): z.ZodType {
  if ((flag.type as string) === "boolean") return z.boolean();
  if (flag.options) return z.enum(flag.options);
  if (flag.parse === Flags.integer().parse) return z.int().min(flag.min ?? 0);
  return flag.multiple || LISTS.includes(name) ? oneOrMore : z.string();
}

export const configSchema = z.strictObject({
  $schema: z.string().optional(),
  version: z
    .preprocess(Number, z.literal([1, CONFIG_VERSION]))
    .default(CONFIG_VERSION)
    .describe("Of this file's format."),
  ...Object.fromEntries(
    Object.entries(CONFIG_FLAGS).map(([name, flag]) => [
      name,
      (STRUCTURED[name] ?? valueSchema(name, flag)).optional().describe(flag.summary ?? ""),
    ]),
  ),
  template: templateSchema.optional().describe("A frame for every prompt. It marks the run a custom protocol."),
  "stressor-texts": stressorTextsSchema
    .optional()
    .describe("Other wording for our stressors, or new ones, by name. They mark the run a custom protocol."),
});

export type Config = z.output<typeof configSchema> & Record<string, unknown>;

export function publishedSchema(): string {
  return `${JSON.stringify({ title: "FaithSteer settings", ...z.toJSONSchema(configSchema, { io: "input" }) }, null, 2)}\n`;
}
