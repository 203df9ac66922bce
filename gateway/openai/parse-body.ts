// Pieces of the requests' schemas, whose messages name the field, the bound and the value.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { ApiError, invalidField, shown } from "../api-error.js";

export function parseBody<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const result = schema.safeParse(body, { reportInput: true });
  if (result.success) return result.data;

  const [issue] = result.error.issues;
  if (issue.code === "unrecognized_keys") {
    const field = z.core.toDotPath([...issue.path, issue.keys[0].slice(0, 80)]);
    throw invalidField(field, "is not supported. It is refused, since it may change the answer", "unknown_parameter");
  }
  const problem = `${issue.message}, got ${shown(issue.input)}`;
  if (issue.path.length === 0) throw new ApiError(400, `The body ${problem}`);
  throw invalidField(z.core.toDotPath(issue.path), problem);
}

/** An object with only these fields. As in OpenAI's API, null is the same as leaving one out. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const withoutNulls = (value: unknown): unknown =>
    typeof value === "object" && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).filter(([, inner]) => inner !== null))
      : value;
  return z.preprocess(withoutNulls, z.strictObject(shape, "must be an object"));
}

/** The length is checked first, so that a huge list is refused without being read. */
export function listOf<Item extends z.ZodType>(item: Item, least: number, most: number): z.ZodType<z.output<Item>[]> {
  const fits = (value: unknown): boolean => Array.isArray(value) && value.length >= least && value.length <= most;
  return z.custom<z.input<Item>[]>(fits, `must be a list of ${least} to ${most} entries`).pipe(z.array(item));
}

/** Chooses a schema by the value's form. A union's message would not say which entry is wrong. */
export function byForm<Output>(choose: (value: unknown) => z.ZodType<Output>): z.ZodType<Output> {
  return z.unknown().transform((value, context) => {
    const result = choose(value).safeParse(value, { reportInput: true });
    if (result.success) return result.data;
    context.issues.push(result.error.issues[0] as z.core.$ZodRawIssue);
    return z.NEVER;
  });
}

export const text = z.string("must be a string");
export const flag = z.boolean("must be true or false");

export function numberIn(least: number, most: number): z.ZodNumber {
  const rule = `must be a number from ${least} to ${most}`;
  return z.number(rule).min(least, rule).max(most, rule);
}

export function wholeIn(least: number, most: number = Infinity): z.ZodType<number> {
  const bounds = most === Infinity ? `of ${least} or more` : `from ${least} to ${most}`;
  const fits = (value: unknown): boolean => Number.isInteger(value) && Number(value) >= least && Number(value) <= most;
  return z.custom<number>(fits, `must be a whole number ${bounds}`);
}

export function tokenIds(vocabularySize: number): z.ZodType<number[]> {
  const isWrong = (token: number): boolean => !(Number.isInteger(token) && token >= 0 && token < vocabularySize);
  return z.custom<number[]>(Array.isArray, "must be a list of token ids").check(({ value, issues }) => {
    const index = value.findIndex(isWrong);
    const message = `must be a token id from 0 to ${vocabularySize - 1}`;
    if (index >= 0) issues.push({ code: "custom", path: [index], input: value[index], message });
  });
}

/** A field that cannot be honoured, and so may only have a value that changes nothing. */
export function only(...neutral: unknown[]): z.ZodOptional {
  const wanted = [...neutral.map((value) => JSON.stringify(value)), "left out"].join(" or ");
  const isNeutral = (value: unknown): boolean => neutral.some((one) => isDeepStrictEqual(one, value === 0 ? 0 : value));
  return z.custom(isNeutral, `is not supported, so it must be ${wanted}`).optional();
}

/** A field that has no bearing on the answer. */
export const ignored = z.unknown().optional();
