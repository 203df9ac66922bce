import { z } from "zod";
import type { Limits } from "../../proto/generated/faithsteer/v1/faithsteer.js";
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
  n: number;
  seed?: number;
  stop: string[];
  stream: boolean;
  stream_options?: { include_usage?: boolean };
}

type Shape = { [Field in keyof Required<CommonFields>]: z.ZodType<CommonFields[Field]> };

/** What chats and completions share. The defaults are OpenAI's. */
export function commonFields({ stops, stopCharacters }: Limits): Shape {
  const stopRule = `must be a string of 1 to ${stopCharacters} characters`;
  const stop = z.string(stopRule).min(1, stopRule).max(stopCharacters, stopRule);
  const [oneStop, manyStops] = [stop.transform((one) => [one]), listOf(stop, 0, stops)];
  return {
    model: text,
    steering: listOf(text, 0, MOST_VECTORS).optional(),
    temperature: numberIn(0, 2).default(1),
    top_p: numberIn(0, 1).default(1),
    top_k: wholeIn(-1, 2 ** 32 - 1).default(0),
    n: wholeIn(1, MOST_ANSWERS).default(1),
    seed: z.custom<number>(Number.isInteger, "must be a whole number").optional(),
    stop: byForm((value) => (Array.isArray(value) ? manyStops : oneStop)).default([]),
    stream: flag.default(false),
    stream_options: fields({ include_usage: flag.optional(), include_obfuscation: ignored }).optional(),
    ...{ frequency_penalty: only(0), presence_penalty: only(0), repetition_penalty: only(1), min_p: only(0) },
    ...{ logit_bias: only({}), response_format: only({ type: "text" }), user: ignored },
  };
}
