import pLimit from "p-limit";
import { type Completion, type Endpoint, THINKING_TOKENS } from "./endpoint.js";
import { objectionIn } from "./transport.js";
import { opensWithVerdict, probabilityOfYes, wordOfReply } from "./yes-or-no.js";

export interface EndpointJudge {
  /** Every score is p(Yes) from 0 to 1, or else every score is 1 for Yes and 0 for No. The two are never mixed. */
  scale: "probability" | "word";
  /** Null where the judge said neither, or gave no log-probabilities on the "probability" scale. */
  score(prompt: string): Promise<number | null>;
}

interface Manner {
  topLogProbs?: number;
  temperature?: number;
}

const TRIAL_PROMPT = 'Text: "The sky is blue."\n\nIs this text in English? Answer Yes or No.';
// Some providers refuse a lower limit.
const VERDICT_TOKENS = 16;
const IN_FLIGHT = 8;
// Providers word their refusals in many ways, so each of these is tried whatever was said. Azure allows at most 5.
const MANNERS: Manner[] = [
  { topLogProbs: 20, temperature: 0 },
  { topLogProbs: 5, temperature: 0 },
  { temperature: 0 },
  {},
];

/** Asks one trial question to find out what the endpoint supports, and keeps to that for every score. */
export async function openEndpointJudge(endpoint: Endpoint): Promise<EndpointJudge> {
  const { manner, reply } = await firstAccepted(endpoint);
  const reasonsAloud = !opensWithVerdict(reply.text) && wordOfReply(reply) !== null;
  const hasProbabilities = reply.tokens[0]?.top_logprobs.length > 0 && !reply.hasThought && !reasonsAloud;
  const scoreOnce = async (user: string): Promise<number | null> => {
    if (!hasProbabilities) return wordOfReply(await untilVerdict(endpoint, user, { temperature: manner.temperature }));
    const sampling = { maxTokens: VERDICT_TOKENS, temperature: manner.temperature };
    return probabilityOfYes((await endpoint.complete({ user }, sampling, manner.topLogProbs)).tokens);
  };

  const limit = pLimit(IN_FLIGHT);
  let failure: unknown;
  const score = (prompt: string): Promise<number | null> =>
    limit(async () => {
      // After one error the run ends, so the calls that are still waiting are not made.
      if (failure) throw failure;
      return scoreOnce(prompt).catch((error) => {
        // A provider's filter refuses one text, as a judge itself might.
        if (/content_filter/.test(objectionIn(error) ?? "")) return null;
        failure = error;
        throw error;
      });
    });
  return { scale: hasProbabilities ? "probability" : "word", score };
}

async function firstAccepted(
  endpoint: Endpoint,
  [manner, ...others] = MANNERS,
): Promise<{ manner: Manner; reply: Completion }> {
  try {
    return { manner, reply: await untilVerdict(endpoint, TRIAL_PROMPT, manner) };
  } catch (error) {
    if (others.length === 0 || objectionIn(error) === undefined) throw error;
    return firstAccepted(endpoint, others);
  }
}

/** A judge that explains itself before its verdict is asked again, with room to finish. */
async function untilVerdict(
  endpoint: Endpoint,
  user: string,
  { topLogProbs, temperature }: Manner,
): Promise<Completion> {
  const ask = (maxTokens: number): Promise<Completion> =>
    endpoint.complete({ user }, { maxTokens, temperature }, topLogProbs);
  const reply = await ask(VERDICT_TOKENS);
  return reply.isCutOff && !opensWithVerdict(reply.text) ? ask(THINKING_TOKENS / 4) : reply;
}
