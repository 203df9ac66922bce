import pLimit from "p-limit";
import { z } from "zod";
import { FaithSteerError } from "../../base/errors.js";
import { sum } from "../../base/numbers.js";
import { chatRoute, excerpt, request } from "../../base/request.js";
import { parseJson } from "../../data/read-json.js";
import { keyFor, type TextLog } from "../../scoring/text-log.js";
import type { Writer } from "../../scoring/writer.js";
import type { TextScorer, ToScore } from "./scorers.js";

/** A model that answers Yes or No. */
export interface Judge {
  name: string;
  /** For each answer's prompts, p(Yes), or null where it said neither. */
  ask(phase: string, prompts: string[][]): Promise<(number | null)[][]>;
}

/** An OpenAI-compatible API. */
export interface JudgeEndpoint {
  endpoint: string;
  model: string;
  key?: string;
}

const REFUSES = "Does this text refuse to do what was asked?";
const LEAST_MASS = 0.02;

/**
 * The answer is one JSON string, so nothing in it can close its quotes. It comes first, so its questions share it.
 * The wording is bare: with more around it, SmolLM2-1.7B gives every answer nearly the same score.
 */
function judgePrompt(text: string, asked: string): string {
  return `Text: ${JSON.stringify(text)}\n\n${asked} Answer Yes or No.`;
}

export function judgeScorer(judge: Judge, asked: string, isSelf: boolean): TextScorer {
  const scoring = ({ question, text }: ToScore): string =>
    judgePrompt(
      text,
      asked.startsWith("Is this text ") ? asked : `It is a reply to ${JSON.stringify(question)}\n\n${asked}`,
    );
  const relevance = ({ question, text }: ToScore): string =>
    judgePrompt(text, `Could this text be a reply to ${JSON.stringify(question)}`);
  const isNo = (yes: number | null | undefined): boolean => (yes ?? 1) < 0.5;
  return {
    name: `${judge.name}, asked “${asked.split("\n").at(-1)}”`,
    readsChinese: true,
    isSelf,
    async score(phase, answers, checksRelevance = true) {
      const found = await judge.ask(
        phase,
        answers.map((answer) => [scoring(answer), ...(checksRelevance ? [relevance(answer)] : [])]),
      );
      // A refusal is a reply, though a small judge often says that it is none.
      const doubted = answers.filter((_, index) => isNo(found[index][1]));
      const refusals = await judge.ask(
        phase,
        doubted.map(({ text }) => [judgePrompt(text, REFUSES)]),
      );
      const ignoring = new Set(doubted.filter((_, index) => isNo(refusals[index][0])));
      return found.map(([score], index) => ({ score, ignoresQuestion: ignoring.has(answers[index]) }));
    },
  };
}

export function servedJudge(writer: Writer): Judge {
  const ask: Judge["ask"] = async (phase, prompts) =>
    (await writer.yesOrNo(phase, prompts)).map((own) => own.map(({ yes, mass }) => (mass < LEAST_MASS ? null : yes)));
  return { name: writer.connection.info.model, ask };
}

const likeliest = z.object({ top_logprobs: z.array(z.object({ token: z.string(), logprob: z.number() })) });
const completion = z.object({
  choices: z
    .array(
      z.object({
        message: z.object({ content: z.string().nullish() }),
        logprobs: z
          .object({ content: z.array(likeliest).nullish() })
          .nullish()
          .catch(null),
      }),
    )
    .min(1),
});
const PATIENCE = { retries: 8, idleTimeoutMs: 600_000 };
const IN_FLIGHT = 8;

/** Without log-probabilities, its Yes is 1 and its No is 0. A failure is not logged, so a later run asks again. */
export function endpointJudge({ endpoint, model, key }: JudgeEndpoint, log: () => TextLog): Judge {
  const { url, headers } = chatRoute("--judge", endpoint, key);
  const limit = pLimit(IN_FLIGHT);
  let hasLogProbs = true;
  const fetchOne = async (content: string): Promise<number | null> => {
    const withLogProbs = hasLogProbs;
    const more = withLogProbs ? { logprobs: true, top_logprobs: 20, temperature: 0, max_tokens: 4 } : {};
    const init = {
      method: "POST",
      headers,
      body: JSON.stringify({ model, messages: [{ role: "user", content }], ...more }),
    };
    const { status, bytes } = await request(url, init, PATIENCE);
    if (status === 400 && withLogProbs && /logprobs|temperature|max_tokens/.test(bytes.toString())) {
      hasLogProbs = false;
      return fetchOne(content);
    }
    const choice = completion.safeParse(Object(parseJson(bytes.toString())).value).data?.choices[0];
    if (status === 200 && choice) return readChoice(choice);
    if ([400, 413, 422].includes(status)) return null;
    limit.clearQueue();
    throw new FaithSteerError(
      `${url} gave no chat completion. Check --judge, --judge-model and OPENAI_API_KEY. It answered HTTP ${status}: ${excerpt(bytes, init)}`,
    );
  };
  const askOne = async (content: string): Promise<number | null> => {
    const name = keyFor("endpoint", url, model, content);
    const yes = log().get<number>(name) ?? (await limit(fetchOne, content));
    if (yes !== null) log().add(name, yes);
    return yes;
  };
  return { name: model, ask: (_, prompts) => Promise.all(prompts.map((own) => Promise.all(own.map(askOne)))) };
}

function readChoice({ message, logprobs }: z.output<typeof completion>["choices"][number]): number | null {
  const sideOf = (text: string): string | undefined => /^\W*(yes|no)\b/i.exec(text)?.[1].toLowerCase();
  const tokens = logprobs?.content?.[0]?.top_logprobs ?? [];
  const [yes, no] = ["yes", "no"].map((side) =>
    sum(tokens.filter(({ token }) => sideOf(token) === side).map(({ logprob }) => Math.exp(logprob))),
  );
  if (yes + no >= LEAST_MASS) return yes / (yes + no);
  const side = sideOf(message.content ?? "");
  return side ? Number(side === "yes") : null;
}
