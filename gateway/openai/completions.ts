import pLimit from "p-limit";
import { steer } from "../../client/entry/model.js";
import type { TokenLogProb } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { invalidField } from "../api-error.js";
import { dosesOf } from "../steering/model-names.js";
import type { Dose } from "../steering/vector-files.js";
import { toWire, type WireSteering } from "../steering/vector-files.js";
import type { Attempt } from "../upstream.js";
import { commonFields } from "./common-fields.js";
import { generate, requireSmallReply, type Written } from "./generate.js";
import { completionLogProbs } from "./log-probs.js";
import { fields, flag, only, parseBody, wholeIn } from "./parse-body.js";
import { type PlainPrompt, preparePrompts, promptField } from "./plain-prompts.js";
import { type Format, type Part, Reply, type Scored } from "./reply.js";
import type { Route, Served } from "./route.js";

// This many prompts fill a step, and are few enough that the same caller's other requests get their turn.
const PROMPTS_AT_ONCE = 16;

export function completions(served: Served): Route {
  const { info, vectors } = served;
  const schema = fields({
    ...commonFields(info),
    prompt: promptField(info),
    max_tokens: wholeIn(0).default(16),
    echo: flag.default(false),
    logprobs: wholeIn(0, info.limits.alternatives).optional(),
    add_special_tokens: flag.default(true),
    ...{ best_of: only(1), suffix: only("") },
  });

  return async (exchange) => {
    const { ask } = exchange;
    const request = parseBody(schema, exchange.body);
    const doses = dosesOf(request, vectors);
    for (const dose of doses) requireNoConversation(dose);
    const { n, echo, logprobs: alternatives, max_tokens: maxTokens } = request;
    if (maxTokens === 0 && !echo) throw invalidField("max_tokens", "must be 1 or more without echo, got 0");
    const prompts = await preparePrompts(ask, served, request, doses);
    const tokens = prompts.reduce((total, { given }) => total + maxTokens + (echo ? given.tokens.length : 0), 0);
    requireSmallReply(n * tokens, alternatives, info.limits);
    const edits = doses.flatMap(({ vector, alpha, positions }) => steer(vector, alpha, positions).edits);
    const wire = toWire(edits, info);
    const reply = new Reply(exchange, request, completionFormat(alternatives !== undefined), {
      system_fingerprint: info.fingerprint,
    });

    const complete = async (prompt: PlainPrompt, promptIndex: number): Promise<void> => {
      const { field, given, tokenized } = prompt;
      const first = promptIndex * n;
      const tell = ({ answer, text, logProb, finish }: Written): void => {
        reply.count("completion", 1);
        reply.add({ index: first + answer, text, tokens: logProb ? [logProb] : [], finish });
      };
      const write = generate(request, { prompt: tokenized, wire, maxTokens, alternatives }, tell);
      const isScored = echo && alternatives !== undefined;
      const unscored: Scored = { token: given.tokens[0], text: prompt.firstText, logProb: null, alternatives: [] };
      let isEchoDue = echo;
      reply.count("prompt", given.tokens.length);
      // Both calls are in one attempt, so the answer is written by the server that has the scored prompt in its cache.
      await ask(field, async (client, options, progressed) => {
        if (isEchoDue) {
          const score = scorePrompt(prompt, wire, alternatives);
          const scored = isScored ? [unscored, ...(await score(client, options, progressed))] : [];
          const finish = maxTokens === 0 ? "length" : undefined;
          for (let answer = 0; answer < n; answer++) {
            reply.add({ index: first + answer, text: given.text, tokens: scored, finish });
          }
          isEchoDue = false;
        }
        if (maxTokens > 0) await write(client, options, progressed);
      });
    };
    await pLimit(PROMPTS_AT_ONCE).map(prompts, complete);
    return reply.end();
  };
}

/** A plain prompt has no user turn for a condition to read, and no place for a system prompt. */
function requireNoConversation({ name, vector: { when, systemPrompt } }: Dose): void {
  if (!when && systemPrompt === undefined) return;
  const need = when ? "a condition on the user's last turn" : "a system prompt";
  const problem = `${name} was judged with ${need}, which a plain prompt does not have. Use /v1/chat/completions`;
  throw invalidField("model", problem, "needs_chat");
}

/** Scores each of the caller's tokens but the first. */
function scorePrompt(prompt: PlainPrompt, wire: WireSteering, alternatives?: number): Attempt<TokenLogProb[]> {
  const { given, tokenized } = prompt;
  const { vectors, steering } = wire;
  const continuation = { firstToken: 1 - given.tokens.length, alternatives };
  return async (client, options, progressed) => {
    if (given.tokens.length === 1) return [];
    let tokens: TokenLogProb[] = [];
    const request = { prompts: [{ tokenized }], conditions: [{ steering }], vectors, continuation };
    for await (const { scores } of client.score(request, options)) tokens = scores[0].tokens;
    progressed();
    return tokens;
  };
}

function completionFormat(hasLogProbs: boolean): Format {
  const logProbsOf: ((part: Part) => object)[] = [];
  const whole = (part: Part): object => {
    const { index, text, finish = null } = part;
    logProbsOf[index] ??= completionLogProbs();
    return { index, text, logprobs: hasLogProbs ? logProbsOf[index](part) : null, finish_reason: finish };
  };
  const object = "text_completion";
  return { idPrefix: "cmpl", object, chunkObject: object, whole, chunks: (part) => [whole(part)] };
}
