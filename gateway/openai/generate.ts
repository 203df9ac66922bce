import { randomInt } from "node:crypto";
import {
  FinishReason,
  type GenerateRequest,
  type Limits,
  type TokenLogProb,
  type TokenPrompt,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { TOKEN_SCORE_BYTES } from "../../server/rpc/output-budget.js";
import { ApiError, CONTEXT_EXCEEDED, invalidField } from "../api-error.js";
import type { WireSteering } from "../steering/vector-files.js";
import type { Attempt } from "../upstream.js";
import type { CommonFields } from "./common-fields.js";

export interface Generation extends Pick<GenerateRequest, "maxTokens" | "alternatives"> {
  prompt: TokenPrompt;
  wire: WireSteering;
}

/** One token of one answer. */
export interface Written {
  answer: number;
  /** The text that is now certain, which may be more or less than the token's own text. */
  text: string;
  logProb?: TokenLogProb;
  /** Whether the token is the model's end of turn. */
  endsTurn: boolean;
  finish?: "stop" | "length";
}

const FINISHES: Partial<Record<FinishReason, Written["finish"]>> = {
  [FinishReason.FINISH_REASON_END]: "stop",
  [FinishReason.FINISH_REASON_STOP]: "stop",
  [FinishReason.FINISH_REASON_LENGTH]: "length",
};

/** Writes a prompt's `n` answers. After a lost server, the same seeds give the same tokens, and none is reported twice. */
export function generate(
  request: CommonFields,
  generation: Generation,
  tell: (written: Written) => void,
): Attempt<void> {
  const message = generateRequest(request, generation);
  const told = Array.from({ length: request.n }, (): number[] => []);
  return async (client, options, progressed) => {
    const counts = told.map(() => 0);
    for await (const { answerIndex: answer, token, text, logProb, finishReason } of client.generate(message, options)) {
      const earlier = told[answer][counts[answer]++];
      if (earlier === undefined) {
        progressed();
        told[answer].push(token);
        const endsTurn = finishReason === FinishReason.FINISH_REASON_END;
        tell({ answer, text, logProb, endsTurn, finish: FINISHES[finishReason] });
      } else if (earlier !== token) {
        throw new ApiError(503, "A server was lost, and the next one wrote another answer. Send the request again.");
      }
    }
  };
}

function generateRequest(request: CommonFields, generation: Generation): Partial<GenerateRequest> {
  const { n, temperature, top_p, top_k, stop, seed = randomInt(2 ** 32) } = request;
  const { prompt, wire, maxTokens, alternatives } = generation;
  const answers = Array.from({ length: n }, (_, index) => ({
    steering: wire.steering,
    seed: Number(BigInt.asUintN(32, BigInt(seed) + BigInt(index))),
  }));
  // To OpenAI a top_p of 0 leaves only the likeliest token, and to the servers it is no limit.
  const sampling = { temperature, topP: top_p, topK: top_p === 0 ? 1 : Math.max(0, top_k) };
  const { presence_penalty: presencePenalty, frequency_penalty: frequencyPenalty, logit_bias: logitBias } = request;
  return {
    prompt: { tokenized: prompt },
    vectors: wire.vectors,
    answers,
    maxTokens,
    alternatives,
    stop,
    ...sampling,
    presencePenalty,
    frequencyPenalty,
    logitBias,
  };
}

/** Refuses a prompt that leaves no room for its answer. Nothing is ever truncated. */
export function requireRoom(field: string, promptTokens: number, maxTokens: number, limits: Limits): void {
  if (promptTokens + maxTokens <= limits.promptTokens) return;
  throw invalidField(
    field,
    `must fit the model's maximum context length of ${limits.promptTokens} tokens together with the answer, ` +
      `got ${promptTokens} and ${maxTokens} for the answer`,
    CONTEXT_EXCEEDED,
  );
}

/** `tokens` is the most that all of a reply's choices could hold. A reply has the limit of a gRPC call's outputs. */
export function requireSmallReply(tokens: number, alternatives: number | undefined, limits: Limits): void {
  const [size, most] = [tokens * (1 + (alternatives ?? 0)), Math.floor(limits.outputBytes / TOKEN_SCORE_BYTES)];
  if (size <= most) return;
  throw invalidField(
    "max_tokens",
    `the tokens of all choices, with their alternatives, must be at most ${most}, got up to ${size}`,
  );
}
