import type { z } from "zod";
import { SettingError } from "./errors.js";
import { quoted } from "./printable.js";
import { didYouMean } from "./suggest.js";

/** Fills in the defaults, or throws with the field, the bound and the value. */
export function resolve<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  ...where: string[]
): z.output<Schema> {
  const result = schema.safeParse(input, { reportInput: true, error: describeIssue });
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const got = ["unrecognized_keys", "custom"].includes(issue.code) ? "" : `, got ${quoted(issue.input)}`;
  throw new SettingError([...where, ...issue.path].join(".") || "settings", issue.message + got);
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if ((issue.code === "too_small" || issue.code === "too_big") && ["number", "int"].includes(issue.origin)) {
    const [within, beyond] = issue.code === "too_small" ? ["at least", "above"] : ["at most", "below"];
    return `must be ${issue.inclusive === false ? beyond : within} ${issue.minimum ?? issue.maximum}`;
  }
  if (issue.code === "too_small" && issue.origin === "string" && issue.minimum === 1) return "must have some text";
  if (issue.code !== "unrecognized_keys") return undefined;
  const known = Object.keys((issue.inst as z.ZodObject).shape);
  const [key] = issue.keys;
  return `unknown key "${key}"${didYouMean(key, known) || `. The keys are ${known.join(", ")}`}`;
}

export function requireKnown(field: string, given: string[], known: string[]): void {
  const unknown = given.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new SettingError(field, `must be among ${known.join(", ")}, got "${unknown}"${didYouMean(unknown, known)}`);
}
