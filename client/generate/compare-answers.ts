import { setMaxListeners } from "node:events";
import type { Connection } from "../connection/connection.js";
import type { Steering } from "../scoring/condition.js";
import { type Answer, answer, type Sampling } from "./answer.js";
import type { OpenQuestion } from "./read-questions.js";

export interface Comparison extends OpenQuestion {
  unsteered: Answer;
  /** One for each steering. */
  steered: Answer[];
}

/** Answers each question with no steering and with each, many at a time, and yields them in the questions' order. */
export async function* compareAnswers(
  connection: Connection,
  questions: OpenQuestion[],
  steerings: Steering[],
  sampling: Sampling,
): AsyncIterable<Comparison> {
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);
  const pending = questions.map(async (question) => {
    const [unsteered, ...steered] = await Promise.all(
      [undefined, ...steerings].map((steering) => answer(connection, question, steering, sampling, ended.signal)),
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
