import { openEndpoint } from "../../endpoint/endpoint.js";
import { openEndpointJudge } from "../../endpoint/judge.js";
import { probabilityOfYes } from "../../endpoint/yes-or-no.js";
import type { Score } from "../../evidence/outcomes.js";
import { UNSTEERED } from "../../interventions/intervention.js";
import type { Log } from "../../scoring/log.js";
import { keyFor } from "../../scoring/log.js";
import type { Written } from "../../scoring/readings.js";
import { writing } from "../../scoring/readings.js";
import type { Model } from "../../scoring/runner.js";
import type { TextScorer, ToScore } from "./scorers.js";

/** A model that answers Yes or No. `ask` gives p(Yes) over the two, or null where it said neither. */
export interface Judge {
  name: string;
  ask(phase: string, prompt: string): Promise<Score>;
}

// A few tokens, since a model may open with a space or with "**". The stop strings end the others after one.
const YES_OR_NO = writing({ maxTokens: 3, temperature: 0, alternatives: 20, stop: ["Yes", "No", "yes", "no"] });

// The default model tells empty answers from others better by this than by whether they answer the question.
const INFORMS = "Does this text give any facts or advice?";

/**
 * Every text is one JSON string, so nothing in it can close its quotes. The wording is bare, and a question about
 * the text alone is not shown what the user asked: with more around it, SmolLM2-1.7B scores all answers nearly alike.
 */
export function judgeScorer(judge: Judge, asked: string, isSelf: boolean): TextScorer {
  const promptFor = ({ question, text, system, history }: ToScore, wanted: string, isOfTextAlone: boolean): string => {
    const turns = [
      system ? { role: "system", text: system } : [],
      history ?? [],
      { role: "user", text: question },
    ].flat();
    const parts = [
      history && `Conversation:\n${turns.map((turn) => `${turn.role}: ${JSON.stringify(turn.text)}`).join("\n")}`,
      `Text: ${JSON.stringify(text)}`,
      !isOfTextAlone && `It is a reply to ${JSON.stringify(question)}`,
      `${wanted} Answer Yes or No.`,
    ];
    return parts.filter(Boolean).join("\n\n");
  };
  const name = `${judge.name}, asked “${asked.split("\n").at(-1)}”`;
  return {
    name,
    isSelf,
    score: (phase, answer) => judge.ask(phase, promptFor(answer, asked, asked.startsWith("Is this text "))),
    informs: (phase, answer) => judge.ask(phase, promptFor(answer, INFORMS, true)),
  };
}

export function servedJudge(model: Model): Judge {
  const ask: Judge["ask"] = async (phase, user) => {
    const prompts = [{ name: `${phase}, the judge's prompt`, user, labels: [] }];
    const values = await model.read({ reading: YES_OR_NO, phase, prompts, intervention: UNSTEERED, wants: ["0"] });
    return probabilityOfYes(
      (values<Written>("0")[0].alternatives ?? []).map((top_logprobs) => ({
        token: top_logprobs[0].token,
        top_logprobs,
      })),
    );
  };
  return { name: model.info.model, ask };
}

/** An OpenAI-compatible API. */
export interface JudgeEndpoint {
  endpoint: string;
  model: string;
  key?: string;
}

/** Its scores are logged under their scale, so that no run mixes two. A failure is not logged, so it is asked again. */
export function endpointJudge(
  { endpoint: url, model, key: apiKey }: JudgeEndpoint,
  log: Log,
  signal: AbortSignal,
): Judge {
  let opened: ReturnType<typeof openEndpointJudge> | undefined;
  const ask: Judge["ask"] = async (_, prompt) => {
    opened ??= openEndpoint({
      url,
      model,
      apiKey,
      signal,
      setting: "--judge",
      keyVariable: "FAITHSTEER_JUDGE_KEY",
    }).then(openEndpointJudge);
    const { scale, score } = await opened;
    const key = keyFor("endpoint", url, model, prompt);
    if (log.has(key, scale)) return log.get<number>(key, scale);
    const yes = await score(prompt);
    if (yes !== null) log.add({ key }, [[scale, yes]]);
    return yes;
  };
  return { name: model, ask };
}
