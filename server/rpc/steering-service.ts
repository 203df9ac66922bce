import { setMaxListeners } from "node:events";
import { PassThrough } from "node:stream";
import type { CallContext } from "nice-grpc";
import type { SteeringServiceImplementation } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { IDENTITY_HEADERS } from "../access/gatekeeper.js";
import type { Identity } from "../access/identity.js";
import type { CacheUse } from "../scheduling/cache-use.js";
import { type Caller, NonFiniteError, type Scheduler } from "../scheduling/scheduler.js";
import { encodeText } from "./check-prompt.js";
import { InvalidField, requireCount } from "./invalid-field.js";
import { mapInTurns } from "./map-in-turns.js";
import { planCapture } from "./plan-capture.js";
import { planGeneration } from "./plan-generation.js";
import { planScore } from "./plan-score.js";
import type { PromptWork } from "./prompt-work.js";
import type { ServedModel } from "./served-model.js";
import { transcribe } from "./transcribe.js";

export function steeringService(model: ServedModel, scheduler: Scheduler): SteeringServiceImplementation {
  const blaming =
    (field: string) =>
    (error: unknown): never => {
      if (!(error instanceof NonFiniteError)) throw error;
      throw new InvalidField(
        field,
        `the model's output must be finite, got an overflow in ${model.precision}: lower alpha, or serve in bf16 or f32`,
      );
    };

  /** The model, with its tokenising queued under the caller's name. */
  const modelFor = (context: CallContext): ServedModel => ({
    ...model,
    encoder: model.encoder.onBehalfOf({ ...identityOf(context), signal: context.signal }),
  });

  /** Sends each prompt's response as soon as it is whole. */
  const answer = <Response>(
    planned: Promise<PromptWork<Response>[]>,
    { oneOff, cacheGroup }: Pick<CacheUse, "oneOff" | "cacheGroup">,
    context: CallContext,
  ): AsyncIterable<Response> =>
    streamed(context, async (send, caller) => {
      const jobs = (await planned).map(async ({ branches, respond }, index) => {
        send(
          respond(
            await scheduler.submit(branches, { ...caller, oneOff, cacheGroup }).catch(blaming(`prompts[${index}]`)),
          ),
        );
      });
      await Promise.all(jobs);
    });

  return {
    getInfo: async () => model,
    async tokenize({ prompts }, context) {
      const own = modelFor(context);
      requireCount("prompts", prompts, 1, model.limits.prompts);
      const rendered = await mapInTurns(prompts, context.signal, async (prompt, index) => {
        const { text, ...tokenized } = await encodeText(`prompts[${index}]`, prompt, own);
        return { text, tokenized, responseText: model.encoder.textOf(tokenized.tokens.slice(tokenized.responseStart)) };
      });
      return { prompts: rendered };
    },
    transcribe: (request, context) => transcribe(request, modelFor(context), context.signal),
    score: (request, context) => answer(planScore(request, modelFor(context), context.signal), request, context),
    capture: (request, context) => answer(planCapture(request, modelFor(context), context.signal), request, context),
    generate: (request, context) =>
      streamed(context, async (send, caller) => {
        const generation = await planGeneration(request, modelFor(context), send);
        await scheduler.generate(generation, { ...caller, oneOff: request.oneOff }).catch(blaming("prompt"));
      }),
  };
}

function identityOf({ metadata }: CallContext): Identity {
  return {
    client: metadata.get(IDENTITY_HEADERS.client) as string,
    owner: metadata.get(IDENTITY_HEADERS.owner) as string,
  };
}

/** Yields what `work` sends. However the call ends, its queued jobs are dropped. */
async function* streamed<Response>(
  context: CallContext,
  work: (send: (response: Response) => void, caller: Caller) => Promise<void>,
): AsyncIterable<Response> {
  const { signal } = context;
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);
  if (signal.aborted) ended.abort();
  signal.addEventListener("abort", () => ended.abort(), { once: true });
  const responses = new PassThrough({ objectMode: true });
  work((response) => responses.write(response), { ...identityOf(context), signal: ended.signal }).then(
    () => responses.end(),
    (error) => responses.destroy(error),
  );
  try {
    yield* responses;
  } finally {
    ended.abort();
  }
}
