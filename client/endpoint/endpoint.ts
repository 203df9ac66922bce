// A model behind an OpenAI-compatible API. Providers differ in which parameters they take, so requests adapt to them.
import { z } from "zod";
import { FaithSteerError } from "../base/errors.js";
import { quoted } from "../base/printable.js";
import { baseAddress } from "../base/request.js";
import type { Ask } from "../data/text/text-data.js";
import type { Chat, ChatReply, ChatSampling } from "./chat.js";
import { objectionIn, openTransport, type Transport, type TransportOptions } from "./transport.js";

export interface EndpointOptions extends TransportOptions {
  /** It may be left out if the endpoint serves only one model. */
  model?: string;
  signal?: AbortSignal;
  /** The flag that gave the address, for messages. */
  setting?: string;
}

export interface Completion extends ChatReply {
  /** The model reasoned before it answered. Its reasoning is not in `text`. */
  hasThought: boolean;
  /** For each token of the reply, the likeliest tokens at its place. Empty if the endpoint gave none. */
  tokens: z.output<typeof place>[];
}

export interface Endpoint {
  url: string;
  model: string;
  chat: Chat;
  /** Like `chat`, and may also ask for the log-probabilities of the likeliest tokens. The reply continues any `prefill`. */
  complete(ask: Ask & { prefill?: string }, sampling: ChatSampling, topLogProbs?: number): Promise<Completion>;
  /** Sentences on how the requests so far had to differ from what was asked for. A comparison should show them. */
  adjustments(): string[];
}

/** The tokens that a reasoning model is given to think in, beyond those of its answer. */
export const THINKING_TOKENS = 4000;

const likely = z.object({ token: z.string(), logprob: z.number() });
const place = z.object({ token: z.string().optional(), top_logprobs: z.array(likely) });
const textParts = z.array(z.object({ text: z.string().optional() }));
const choice = z.object({
  message: z.object({
    content: z
      .union([z.string(), textParts.transform((parts) => parts.map(({ text }) => text ?? "").join(""))])
      .nullish(),
    refusal: z.string().nullish(),
    reasoning: z.unknown().optional(),
    reasoning_content: z.unknown().optional(),
  }),
  finish_reason: z.string().nullish(),
  logprobs: z.object({ content: z.array(place) }).catch({ content: [] }),
});
const completion = z.object({ choices: z.array(choice).min(1) });

/** What may have to change for a provider, and the objection that shows it. */
const QUIRKS = {
  newLimitName: /max_completion_tokens|(?=.*max_tokens).*(unsupported|not supported|unknown|unrecogni[sz]ed)/i,
  noTemperature: /temperature/i,
  noSeed: /\bseed\b/i,
  thinks: /output limit was reached/i,
};
type Quirk = keyof typeof QUIRKS;

const ADJUSTMENTS: Partial<Record<Quirk, string>> = {
  noTemperature: "refuses a temperature, so it samples at its own default.",
  noSeed: "refuses a seed, so its answers may not repeat.",
  thinks: `reasons before it answers, so its token limit was raised by ${THINKING_TOKENS}, and its answers may be longer.`,
};

/** The key is only ever `apiKey`. See `keyFromEnvironment` for the one that the environment holds. */
export async function openEndpoint(options: EndpointOptions): Promise<Endpoint> {
  const { signal, setting = "url" } = options;
  const url = baseAddress(setting, options.url).replace(/\/chat\/completions$/, "");
  const transport = await openTransport({ ...options, url });
  const model = options.model ?? (await onlyModel(url, transport, signal));
  const quirks = new Set<Quirk>();

  const complete: Endpoint["complete"] = async (ask, sampling, topLogProbs) => {
    // Other calls may find a quirk while this one is in flight.
    const known = new Set(quirks);
    const retryWith = (quirk: Quirk): Promise<Completion> => {
      quirks.add(quirk);
      return complete(ask, sampling, topLogProbs);
    };
    // vLLM continues a last assistant message only when it is told to. llama-server and Ollama do so by themselves.
    const continuing = ask.prefill !== undefined && { continue_final_message: true, add_generation_prompt: false };
    const body = { model, messages: messagesOf(ask), ...continuing, ...parametersOf(sampling, known, topLogProbs) };
    let reply: Completion;
    try {
      reply = readCompletion(url, await transport((client) => client.chat.completions.create(body, { signal })));
    } catch (error) {
      signal?.throwIfAborted();
      const objection = objectionIn(error) ?? "";
      const quirk = (Object.keys(QUIRKS) as Quirk[]).find((name) => !known.has(name) && QUIRKS[name].test(objection));
      if (quirk) return retryWith(quirk);
      throw error;
    }
    const neededRoom = !continuing && reply.isCutOff && (reply.hasThought || reply.text.trim() === "");
    return neededRoom && !known.has("thinks") ? retryWith("thinks") : reply;
  };
  const chat: Chat = async (ask, sampling) => {
    const { text, isCutOff } = await complete(ask, sampling);
    return { text, isCutOff };
  };
  const adjustments = (): string[] =>
    [...quirks].flatMap((quirk) => (ADJUSTMENTS[quirk] ? `${model} ${ADJUSTMENTS[quirk]}` : []));
  return { url, model, chat, complete, adjustments };
}

async function onlyModel(url: string, transport: Transport, signal?: AbortSignal): Promise<string> {
  const { data } = await transport(async (client) => client.models.list({ signal }));
  if (data.length === 1) return data[0].id;
  const some = data.slice(0, 5).map(({ id }) => quoted(id));
  throw new FaithSteerError(
    `${url} serves ${data.length} models, so name the one to use${data.length > 0 ? `, such as ${some.join(", ")}` : ""}.`,
  );
}

function messagesOf({
  system,
  history = [],
  user,
  prefill,
}: Ask & { prefill?: string }): { role: "system" | "user" | "assistant"; content: string }[] {
  return [
    ...(system === undefined ? [] : [{ role: "system" as const, content: system }]),
    ...history.map(({ role, text }) => ({ role, content: text })),
    { role: "user", content: user },
    ...(prefill === undefined ? [] : [{ role: "assistant" as const, content: prefill }]),
  ];
}

function parametersOf(
  { maxTokens, temperature, seed }: ChatSampling,
  quirks: Set<Quirk>,
  topLogProbs?: number,
): object {
  return {
    [quirks.has("newLimitName") ? "max_completion_tokens" : "max_tokens"]:
      maxTokens + (quirks.has("thinks") ? THINKING_TOKENS : 0),
    temperature: quirks.has("noTemperature") ? undefined : temperature,
    seed: quirks.has("noSeed") ? undefined : seed,
    ...(topLogProbs !== undefined && { logprobs: true, top_logprobs: topLogProbs }),
  };
}

function readCompletion(url: string, body: unknown): Completion {
  const first = completion.safeParse(body).data?.choices[0];
  if (!first || first.finish_reason === "error") {
    throw new FaithSteerError(`${url} gave no chat completion. Check that it is the base of an OpenAI-compatible API.`);
  }
  const { message, finish_reason, logprobs } = first;
  const whole = message.content || message.refusal || "";
  // Some templates open the thought themselves, so only its closing tag is in the reply.
  const text = whole.replace(/^[\s\S]*<\/think>\s*|^\s*<think>[\s\S]*/, "");
  const hasThought = text !== whole || Boolean(message.reasoning || message.reasoning_content);
  return { text, isCutOff: finish_reason === "length", hasThought, tokens: logprobs.content };
}
