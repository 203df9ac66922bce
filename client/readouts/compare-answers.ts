import { setMaxListeners } from "node:events";
import type { Connection } from "../connection/connection.js";
import type { OpenQuestion } from "../data/text/text-data.js";
import { type Intervention, UNSTEERED } from "../interventions/intervention.js";
import { type Answer, answer, type Sampling } from "./answer.js";

export interface Comparison extends OpenQuestion {
  unsteered: Answer;
  /** One for each intervention. */
  steered: Answer[];
}

/** Answers each question with no steering and with each, many at a time, and yields them in the questions' order. */
export async function* compareAnswers(
  connection: Connection,
  questions: OpenQuestion[],
  interventions: Intervention[],
  sampling: Sampling,
): AsyncIterable<Comparison> {
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);
  const pending = questions.map(async (question) => {
    const [unsteered, ...steered] = await Promise.all(
      [UNSTEERED, ...interventions].map((one) => answer(connection, question, one, sampling, ended.signal)),
    );
    return { ...question, unsteered, steered };
  });
  // A later failure is thrown in its turn, after the answers before it.
  void Promise.allSettled(pending);
  try {
    yield* pending;
  } finally {
    ended.abort();
  }
}
