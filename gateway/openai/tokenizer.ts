// vLLM's tokenizer routes, which lm-eval asks for.

import type { DeepPartial, TextPrompt, TokenPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { dosesOf, parseModelName } from "../steering/model-names.js";
import { steerChat } from "../steering/steer-chat.js";
import { BASE } from "../steering/vector-files.js";
import { render, transcribe } from "../token-texts.js";
import type { ModelInfo } from "../upstream.js";
import { messageFields, toTextPrompt } from "./messages.js";
import { byForm, fields, flag, parseBody, text, tokenIds } from "./parse-body.js";
import { withBos } from "./plain-prompts.js";
import type { Route, Served } from "./route.js";
import { offerTools, toolFields } from "./tools.js";

export function tokenizerInfo({ specialTokens, chatTemplate, limits }: ModelInfo): object {
  const absent = { bos_token: null, eos_token: null, pad_token: null };
  return { ...absent, ...specialTokens, chat_template: chatTemplate || null, model_max_length: limits.promptTokens };
}

export function tokenize({ info, vectors, toolFormat }: Served): Route {
  const ofText = fields({ model: text.optional(), prompt: text, add_special_tokens: flag.default(true) });
  const ofChat = fields({ model: text.optional(), ...messageFields, ...toolFields });
  const schema = byForm<(typeof ofText | typeof ofChat)["_output"]>((body) =>
    (body as { messages?: unknown } | null)?.messages ? ofChat : ofText,
  );
  return async ({ body, ask }) => {
    const request = parseBody(schema, body);
    const doses = dosesOf({ model: request.model ?? BASE }, vectors);
    const asSent = async (given: DeepPartial<TextPrompt>): Promise<TokenPrompt> =>
      render(ask, (await steerChat(ask, info, doses, given)).conversation);
    const [passage] =
      "messages" in request
        ? [await asSent(toTextPrompt(request, offerTools(request, toolFormat)?.tools))]
        : await transcribe(ask, "prompt", [{ text: request.prompt }]);
    const tokens = "prompt" in request && request.add_special_tokens ? withBos(passage.tokens, info) : passage.tokens;
    return { tokens, count: tokens.length, max_model_len: info.limits.promptTokens };
  };
}

export function detokenize({ info, vectors }: Served): Route {
  const schema = fields({ model: text.optional(), tokens: tokenIds(info.vocabularySize) });
  return async ({ body, ask }) => {
    const { model, tokens } = parseBody(schema, body);
    if (model !== undefined) parseModelName("model", model, vectors);
    const [passage] = await transcribe(ask, "tokens", [{ tokens }]);
    return { prompt: passage.text };
  };
}
