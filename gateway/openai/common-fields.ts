import { z } from "zod";
import { LARGEST_BIAS, LARGEST_PENALTY, MOST_BIASES } from "../../server/rpc/check-sampling.js";
import type { ModelInfo } from "../upstream.js";
import { byForm, fields, flag, ignored, listOf, numberIn, only, text, wholeIn } from "./parse-body.js";

const MOST_ANSWERS = 128;
const MOST_VECTORS = 16;

export interface CommonFields {
  model: string;
  /** More names of vectors, which act after the model's own. */
  steering?: string[];
  temperature: number;
  top_p: number;
  top_k: number;
  presence_penalty: number;
  frequency_penalty: number;
  logit_bias: Record<string, number>;
  n: number;
  seed?: number;
  stop: string[];
  stream: boolean;
  stream_options?: { include_usage?: boolean };
}

type Shape = { [Field in keyof Required<CommonFields>]: z.ZodType<CommonFields[Field]> };

/** The fields that chats and completions share. The defaults are OpenAI's. */
export function commonFields({ limits: { stops, stopCharacters }, vocabularySize }: ModelInfo): Shape {
  const penalty = numberIn(-LARGEST_PENALTY, LARGEST_PENALTY).default(0);
  const stopRule = `must be a string of 1 to ${stopCharacters} characters`;
  const stop = z.string(stopRule).min(1, stopRule).max(stopCharacters, stopRule);
  const [oneStop, manyStops] = [stop.transform((one) => [one]), listOf(stop, 0, stops)];
  return {
    model: text,
    steering: listOf(text, 0, MOST_VECTORS).optional(),
    temperature: numberIn(0, 2).default(1),
    top_p: numberIn(0, 1).default(1),
    top_k: wholeIn(-1, 2 ** 32 - 1).default(0),
    presence_penalty: penalty,
    frequency_penalty: penalty,
    logit_bias: biases(vocabularySize).default({}),
    n: wholeIn(1, MOST_ANSWERS).default(1),
    seed: z.custom<number>(Number.isInteger, "must be a whole number").optional(),
    stop: byForm((value) => (Array.isArray(value) ? manyStops : oneStop)).default([]),
    stream: flag.default(false),
    stream_options: fields({ include_usage: flag.optional(), include_obfuscation: ignored }).optional(),
    ...{ repetition_penalty: only(1), min_p: only(0) },
    ...{ response_format: only({ type: "text" }), user: ignored },
  };
}

/** An object from token ids to biases. */
function biases(vocabularySize: number): z.ZodType<Record<string, number>> {
  const rule = `must be an object with at most ${MOST_BIASES} keys, each a token id from 0 to ${vocabularySize - 1}`;
  const isToken = (key: string): boolean => /^(0|[1-9]\d*)$/.test(key) && Number(key) < vocabularySize;
  const fits = (value: unknown): boolean => {
    const keys = typeof value === "object" && !Array.isArray(value) ? Object.keys(value as object) : undefined;
    return keys !== undefined && keys.length <= MOST_BIASES && keys.every(isToken);
  };
  return z
    .custom<Record<string, unknown>>(fits, rule)
    .pipe(z.record(z.string(), numberIn(-LARGEST_BIAS, LARGEST_BIAS)));
}
