import type { z } from "zod";
import type { Passage, TokenPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { invalidField } from "../api-error.js";
import { nameOf } from "../steering/model-names.js";
import { findResponseStart } from "../steering/response-start.js";
import type { Dose } from "../steering/vector-files.js";
import { transcribe } from "../token-texts.js";
import type { Ask, ModelInfo } from "../upstream.js";
import { requireRoom } from "./generate.js";
import { byForm, listOf, text, tokenIds } from "./parse-body.js";
import type { Served } from "./route.js";

/** A completion's prompt. */
export interface PlainPrompt {
  field: string;
  /** The prompt as the caller gave it, without an added BOS, so that an echo has one entry for each of the caller's tokens. */
  given: Passage;
  tokenized: TokenPrompt;
  /** The text of the first given token, if the prompt is scored. */
  firstText: string;
}

interface Wanted {
  prompt: Partial<Passage>[];
  max_tokens: number;
  echo: boolean;
  logprobs?: number;
  add_special_tokens: boolean;
}

/** A string, a list of token ids, or a list of either. */
export function promptField({ vocabularySize, limits }: ModelInfo): z.ZodType<Wanted["prompt"]> {
  const asTokens = tokenIds(vocabularySize).transform((tokens) => ({ tokens }));
  const asText = text.transform((given) => ({ text: given }));
  const one = byForm<Partial<Passage>>((value) => (Array.isArray(value) ? asTokens : asText));
  const [alone, batch] = [one.transform((passage) => [passage]), listOf(one, 1, limits.prompts)];
  return byForm((value) => (Array.isArray(value) && typeof value[0] !== "number" ? batch : alone));
}

/** Adds a BOS if the model expects one and it is missing, as when a vector is judged. lm-eval never sends it. */
export function withBos(tokens: number[], { bos }: ModelInfo): number[] {
  return bos === undefined || tokens[0] === bos ? tokens : [bos, ...tokens];
}

/** Checks every prompt before any is run. */
export async function preparePrompts(ask: Ask, served: Served, request: Wanted, doses: Dose[]): Promise<PlainPrompt[]> {
  const { info, textsOf, opening } = served;
  const needsServer = request.echo || request.prompt.some(({ tokens }) => !tokens);
  const passages = needsServer ? await transcribe(ask, "prompt", request.prompt, true) : request.prompt;
  const ofResponse = doses.filter(({ positions }) => positions === "response");
  const isScored = request.echo && request.logprobs !== undefined;
  const checked = passages.map(({ text = "", tokens: given = [] }, index) => {
    const field = passages.length > 1 ? `prompt[${index}]` : "prompt";
    if (given.length === 0) throw invalidField(field, "must have 1 or more tokens, got 0");
    const tokens = request.add_special_tokens ? withBos(given, info) : given;
    requireRoom(field, tokens.length, request.max_tokens, info.limits);
    return { field, given: { text, tokens: given }, tokens };
  });
  const texts = await textsOf(
    ask,
    checked.flatMap(({ given, tokens }) => (ofResponse.length > 0 ? tokens : isScored ? given.tokens[0] : [])),
  );
  const textOf = (token: number): string => texts.get(token) ?? "";
  return checked.map(({ field, given, tokens }) => {
    const found = ofResponse.length > 0 ? findResponseStart(tokens.map(textOf), opening) : 0;
    if (found === undefined && isScored) throw noResponse(field, ofResponse, opening);
    const tokenized = { tokens, responseStart: found ?? tokens.length - 1, labelTokens: [] };
    return { field, given, tokenized, firstText: textOf(given.tokens[0]) };
  });
}

function noResponse(field: string, doses: Dose[], opening: string): Error {
  const names = (positions: Dose["positions"]): string =>
    doses.map((dose) => `"${nameOf({ ...dose, positions })}"`).join(" and ");
  return invalidField(
    field,
    `no response starts in it, so its scores would be unsteered by ${names("response")}. Use ${names("all")} to steer ` +
      `every position, or put the prompt in the model's template, where a response follows ${JSON.stringify(opening)}`,
    "no_response_in_prompt",
  );
}
