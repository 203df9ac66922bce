import { setMaxListeners } from "node:events";
import { PassThrough } from "node:stream";
import type { SteeringServiceImplementation } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { NonFiniteError, type Scheduler } from "../scheduling/scheduler.js";
import { encodeText } from "./check-prompt.js";
import { InvalidField, requireCount } from "./invalid-field.js";
import { type PromptWork, planCapture, planScore } from "./plan-calls.js";
import type { ServedModel } from "./served-model.js";

export function steeringService(model: ServedModel, scheduler: Scheduler): SteeringServiceImplementation {
  /** Yields each prompt's response as soon as it is whole. However the call ends, its queued work is dropped. */
  async function* answer<Response>(work: PromptWork<Response>[], cancelled: AbortSignal): AsyncIterable<Response> {
    const ended = new AbortController();
    setMaxListeners(0, ended.signal);
    cancelled.throwIfAborted();
    cancelled.addEventListener("abort", () => ended.abort(), { once: true });
    const responses = new PassThrough({ objectMode: true });
    const jobs = work.map(async ({ branches, respond }, index) => {
      try {
        responses.write(respond(await scheduler.submit(branches, ended.signal)));
      } catch (error) {
        throw error instanceof NonFiniteError ? overflowed(index) : error;
      }
    });
    Promise.all(jobs).then(
      () => responses.end(),
      (error) => responses.destroy(error),
    );
    try {
      yield* responses;
    } finally {
      ended.abort();
    }
  }

  const overflowed = (index: number): InvalidField =>
    new InvalidField(
      `prompts[${index}]`,
      `the model's output must be finite, got an overflow in ${model.precision}: lower alpha, or serve in bf16 or f32`,
    );

  return {
    getInfo: async () => model,
    async tokenize({ prompts }) {
      requireCount("prompts", prompts, 1, model.limits.prompts);
      const encoded = prompts.map((prompt, index) => encodeText(`prompts[${index}]`, prompt, model));
      return {
        prompts: encoded.map(({ text, ...tokenized }) => {
          return {
            text,
            tokenized,
            responseText: model.encoder.textOf(tokenized.tokens.slice(tokenized.responseStart)),
          };
        }),
      };
    },
    score: (request, { signal }) => answer(planScore(request, model), signal),
    capture: (request, { signal }) => answer(planCapture(request, model), signal),
  };
}
