import { invalidField } from "../api-error.js";
import { dosesOf } from "../steering/model-names.js";
import { steerChat } from "../steering/steer-chat.js";
import { render, transcribe } from "../token-texts.js";
import { CallStream } from "./call-stream.js";
import { commonFields } from "./common-fields.js";
import { generate, requireRoom, requireSmallReply, type Written } from "./generate.js";
import { chatLogProbs } from "./log-probs.js";
import { messageFields, toTextPrompt } from "./messages.js";
import { fields, flag, ignored, only, parseBody, wholeIn } from "./parse-body.js";
import { readAhead } from "./read-ahead.js";
import { type Format, type Part, Reply } from "./reply.js";
import type { Route, Served } from "./route.js";
import { offerTools, toolFields } from "./tools.js";

export function chat({ info, vectors, toolFormat }: Served): Route {
  const { limits } = info;
  const schema = fields({
    ...commonFields(info),
    ...messageFields,
    ...toolFields,
    max_tokens: wholeIn(1).optional(),
    max_completion_tokens: wholeIn(1).optional(),
    logprobs: flag.default(false),
    top_logprobs: wholeIn(0, limits.alternatives).default(0),
    ...{ functions: only([]), function_call: only("none", "auto") },
    ...{ modalities: only(["text"]), reasoning_effort: only("none"), verbosity: only("medium") },
    ...{ metadata: ignored, store: ignored, service_tier: ignored, safety_identifier: ignored, prediction: ignored },
    ...{ prompt_cache_key: ignored, prompt_cache_retention: ignored, prompt_cache_options: ignored },
  });

  return async (exchange) => {
    const request = parseBody(schema, exchange.body);
    const doses = dosesOf(request, vectors);
    const { logprobs, top_logprobs, max_tokens, max_completion_tokens: asked = max_tokens } = request;
    if (top_logprobs > 0 && !logprobs) throw invalidField("top_logprobs", "needs logprobs to be true");
    if (asked !== (max_tokens ?? asked)) {
      throw invalidField("max_tokens", `must be left out or equal max_completion_tokens, ${asked}, got ${max_tokens}`);
    }
    const offer = offerTools(request, toolFormat);
    const given = toTextPrompt(request, offer?.tools);
    if (offer?.forced && given.prefill) {
      throw invalidField("tool_choice", "must not require a call when the last message is the assistant's");
    }
    const { conversation, wire, fired } = await steerChat(exchange.ask, info, doses, given);
    const prompt = await render(exchange.ask, conversation);
    // The start of a call may hold special tokens, which a prefill would keep as plain text.
    if (offer?.forced)
      prompt.tokens.push(...(await transcribe(exchange.ask, "tools", [{ text: offer.forced }]))[0].tokens);
    const { length } = prompt.tokens;
    const maxTokens = asked ?? Math.max(1, limits.promptTokens - length);
    const alternatives = logprobs ? top_logprobs : undefined;
    requireRoom("messages", length, maxTokens, limits);
    requireSmallReply(request.n * maxTokens, alternatives, limits);

    const reply = new Reply(exchange, request, chatFormat(logprobs), { system_fingerprint: info.fingerprint, fired });
    reply.count("prompt", length);
    const callStreams = offer && Array.from({ length: request.n }, () => new CallStream(offer));
    let said = "";
    const tell = (written: Written): void => {
      const { answer, logProb, endsTurn } = written;
      const { text, calls, finish } = callStreams?.[answer].push(written) ?? { ...written, calls: undefined };
      said += text;
      reply.count("completion", 1);
      reply.add({ index: answer, text, calls, tokens: logProb && !endsTurn ? [logProb] : [], finish });
    };
    await exchange.ask("messages", generate(request, { prompt, wire, maxTokens, alternatives }, tell));
    if (request.n === 1) readAhead(exchange.askLater, conversation, wire, said);
    return reply.end();
  };
}

function chatFormat(hasLogProbs: boolean): Format {
  const opened = new Set<number>();
  const choice = (part: Part): object => ({
    index: part.index,
    logprobs: hasLogProbs ? chatLogProbs(part) : null,
    finish_reason: part.finish ?? null,
  });
  return {
    ...{ idPrefix: "chatcmpl", object: "chat.completion", chunkObject: "chat.completion.chunk" },
    whole(part) {
      const { text, calls } = part;
      const content = calls && text === "" ? null : text;
      return { ...choice(part), message: { role: "assistant", content, refusal: null, tool_calls: calls } };
    },
    chunks(part) {
      const { index, text, calls } = part;
      const tool_calls = calls?.map((call, position) => ({ index: position, ...call }));
      const chunk = { ...choice(part), delta: { content: text, tool_calls } };
      if (opened.has(index)) return [chunk];
      opened.add(index);
      // The role has a chunk of its own, because OpenAI's SDKs count a first chunk's log-probabilities twice.
      return [{ index, logprobs: null, finish_reason: null, delta: { role: "assistant", content: "" } }, chunk];
    },
  };
}
