import { setMaxListeners } from "node:events";
import { PassThrough } from "node:stream";
import type { CallContext } from "nice-grpc";
import { parseCallPlace } from "../../proto/call-order.js";
import { HEADERS } from "../../proto/conventions.js";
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
import type { PlanContext, PromptWork } from "./prompt-work.js";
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

  /** Starts the work when its plan is ready and, on a server that keeps calls in order, when its turn has come. */
  const whenDue = async <Plan>(
    { metadata }: CallContext,
    planning: Promise<Plan>,
    work: (plan: Plan) => Promise<unknown>,
  ): Promise<void> => {
    const place = model.ordersCalls ? parseCallPlace(metadata.get(HEADERS.order)?.toString()) : undefined;
    await (place ? scheduler.orderedCalls.run(place, planning, work) : planning.then(work));
  };

  /** Sends each prompt's response as soon as it is complete. */
  const answer = <Request extends Omit<CacheUse, keyof Identity>, Response>(
    plan: (request: Request, model: ServedModel, context: PlanContext) => Promise<PromptWork<Response>[]>,
    request: Request,
    context: CallContext,
  ): AsyncIterable<Response> =>
    streamed(context, (send, caller) => {
      const { oneOff, cacheGroup, resumable } = request;
      const answerOne = async ({ branches, respond }: PromptWork<Response>, index: number): Promise<void> => {
        const read = scheduler.submit(branches, { ...caller, oneOff, cacheGroup, resumable });
        send(respond(await read.catch(blaming(`prompts[${index}]`))));
      };
      return whenDue(context, plan(request, modelFor(context), caller), (all) => Promise.all(all.map(answerOne)));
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
    score: (request, context) => answer(planScore, request, context),
    capture: (request, context) => answer(planCapture, request, context),
    generate: (request, context) =>
      streamed(context, (send, caller) =>
        whenDue(context, planGeneration(request, modelFor(context), caller, send), (generation) =>
          scheduler.generate(generation, { ...caller, oneOff: request.oneOff }).catch(blaming("prompt")),
        ),
      ),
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
  work: (send: (response: Response) => void, caller: Caller & PlanContext) => Promise<void>,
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
