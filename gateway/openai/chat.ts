import { invalidField } from "../api-error.js";
import { dosesOf } from "../steering/model-names.js";
import { toWire } from "../steering/vector-files.js";
import { render } from "../token-texts.js";
import { commonFields } from "./common-fields.js";
import { generate, requireRoom, requireSmallReply, type Written } from "./generate.js";
import { chatLogProbs } from "./log-probs.js";
import { messageFields, toTextPrompt } from "./messages.js";
import { fields, flag, ignored, only, parseBody, wholeIn } from "./parse-body.js";
import { type Format, type Part, Reply } from "./reply.js";
import type { Route, Served } from "./route.js";

export function chat({ info, vectors }: Served): Route {
  const { limits } = info;
  const schema = fields({
    ...commonFields(limits),
    ...messageFields,
    max_tokens: wholeIn(1).optional(),
    max_completion_tokens: wholeIn(1).optional(),
    logprobs: flag.default(false),
    top_logprobs: wholeIn(0, limits.alternatives).default(0),
    ...{ tools: only([]), tool_choice: only("none", "auto"), functions: only([]), function_call: only("none", "auto") },
    ...{ modalities: only(["text"]), reasoning_effort: only("none"), verbosity: only("medium") },
    ...{ metadata: ignored, store: ignored, service_tier: ignored, safety_identifier: ignored, prediction: ignored },
    ...{ prompt_cache_key: ignored, prompt_cache_retention: ignored, prompt_cache_options: ignored },
    parallel_tool_calls: ignored,
  });

  return async (exchange) => {
    const request = parseBody(schema, exchange.body);
    const wire = toWire(dosesOf(request, vectors), info);
    const { logprobs, top_logprobs, max_tokens, max_completion_tokens: asked = max_tokens } = request;
    if (top_logprobs > 0 && !logprobs) throw invalidField("top_logprobs", "needs logprobs to be true");
    if (asked !== (max_tokens ?? asked)) {
      throw invalidField("max_tokens", `must be left out or equal max_completion_tokens, ${asked}, got ${max_tokens}`);
    }
    const prompt = await render(exchange.ask, toTextPrompt(request));
    const { length } = prompt.tokens;
    const maxTokens = asked ?? Math.max(1, limits.promptTokens - length);
    const alternatives = logprobs ? top_logprobs : undefined;
    requireRoom("messages", length, maxTokens, limits);
    requireSmallReply(request.n * maxTokens, alternatives, limits);

    const reply = new Reply(exchange, request, chatFormat(logprobs), info.fingerprint);
    reply.count("prompt", length);
    const tell = ({ answer, text, logProb, endsTurn, finish }: Written): void => {
      reply.count("completion", 1);
      reply.add({ index: answer, text, tokens: logProb && !endsTurn ? [logProb] : [], finish });
    };
    await exchange.ask("messages", generate(request, { prompt, wire, maxTokens, alternatives }, tell));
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
    whole: (part) => ({ ...choice(part), message: { role: "assistant", content: part.text, refusal: null } }),
    chunks(part) {
      const { index, text } = part;
      const chunk = { ...choice(part), delta: { content: text } };
      if (opened.has(index)) return [chunk];
      opened.add(index);
      // The role has a chunk of its own, because OpenAI's SDKs count a first chunk's log-probabilities twice.
      return [{ index, logprobs: null, finish_reason: null, delta: { role: "assistant", content: "" } }, chunk];
    },
  };
}
