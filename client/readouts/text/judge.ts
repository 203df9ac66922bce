import { openEndpoint } from "../../endpoint/endpoint.js";
import { type EndpointJudge, openEndpointJudge } from "../../endpoint/judge.js";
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

/** A null is not logged, so a later run asks again. The scale is part of the key, so that a run has only one. */
export function endpointJudge({ endpoint: url, model, key: apiKey }: JudgeEndpoint, log: () => TextLog): Judge {
  const open = async (): Promise<EndpointJudge> =>
    openEndpointJudge(
      await openEndpoint({ url, model, apiKey, setting: "--judge", keyVariable: "FAITHSTEER_JUDGE_KEY" }),
    );
  let opened: Promise<EndpointJudge> | undefined;
  const askOne = async (content: string): Promise<number | null> => {
    opened ??= open();
    const { scale, score } = await opened;
    const name = keyFor("endpoint", url, model, scale, content);
    const yes = log().get<number>(name) ?? (await score(content));
    if (yes !== null) log().add(name, yes);
    return yes;
  };
  return { name: model, ask: (_, prompts) => Promise.all(prompts.map((own) => Promise.all(own.map(askOne)))) };
}
