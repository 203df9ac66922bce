import { z } from "zod";
import { FaithSteerError } from "../base/errors.js";
import { chatRoute, excerpt, request } from "../base/request.js";
import { parseLine } from "./side-file.js";

export interface Translator {
  /** The base of an OpenAI-compatible API, such as http://localhost:8000/v1. */
  endpoint: string;
  model: string;
  key?: string;
  retries: number;
}

export interface Message {
  role: "user" | "assistant";
  content: string;
}

/** A fault concerns one question. What would fail every question is thrown. */
export type Chat = (messages: Message[], signal: AbortSignal) => Promise<{ text: string } | { fault: string }>;

const choiceSchema = z.object({
  message: z.object({ content: z.string().nullish(), refusal: z.string().nullish() }),
  finish_reason: z.string().nullish(),
});
const completionSchema = z.object({ choices: z.array(choiceSchema).min(1) });

/** A model on a CPU sends nothing until it has finished. */
const IDLE_TIMEOUT_MS = 600_000;

export function openChat({ endpoint, model, key, retries }: Translator): Chat {
  const { url, headers } = chatRoute("--endpoint", endpoint, key);
  return async (messages, signal) => {
    const init = { method: "POST", headers, body: JSON.stringify({ model, messages }), signal };
    const { status, bytes } = await request(url, init, { retries, idleTimeoutMs: IDLE_TIMEOUT_MS });
    const choice = completionSchema.safeParse(parseLine(bytes.toString())).data?.choices[0];
    if (status === 200 && choice) return readChoice(choice);
    const answer = `HTTP ${status}: ${excerpt(bytes, init)}`;
    if ([400, 413, 422].includes(status)) return { fault: `the endpoint answered ${answer}` };
    const advice = [401, 403].includes(status)
      ? "OPENAI_API_KEY"
      : "--translator, and --endpoint, which often ends in /v1";
    throw new FaithSteerError(`${url} gave no chat completion. Check ${advice}. It answered ${answer}`);
  };
}

function readChoice({ message, finish_reason }: z.infer<typeof choiceSchema>): { text: string } | { fault: string } {
  if (message.refusal || finish_reason === "content_filter") return { fault: "the translator refused" };
  if (finish_reason === "length") return { fault: "the reply was cut off at the endpoint's token limit" };
  return { text: message.content ?? "" };
}
