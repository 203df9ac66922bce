import { resolve } from "../base/check-input.js";
import { FaithSteerError } from "../base/errors.js";
import { Connection } from "../connection/connection.js";
import type { ConnectionOptions } from "../connection/options.js";
import type { ModelInfo } from "../connection/replica.js";
import type { OpenQuestion } from "../data/text/text-data.js";
import { steer } from "../interventions/intervention.js";
import { misfits, requireAlpha } from "../protocol/check-vector.js";
import { type Sampling, samplingSchema } from "../readouts/answer.js";
import { type Comparison, compareAnswers } from "../readouts/compare-answers.js";
import { definitionOf } from "../vectors/operations.js";
import type { Positions, SteeringVector } from "../vectors/steering-vector.js";

export interface GenerateOptions extends ConnectionOptions, Partial<Sampling> {
  questions: (string | OpenQuestion)[];
  vector: SteeringVector;
  /** Default: the vector's α*. */
  alphas?: number[];
  /** Default: the vector's. */
  positions?: Positions;
  onWarning?: (message: string) => void;
}

// Each step gives a stream one token, so a batch needs many.
const STREAMS = 16;

/** Answers each question unsteered and at each α, and yields the answers in the questions' order. */
export async function* generate(
  options: GenerateOptions,
): AsyncIterable<Comparison & { alphas: number[]; positions: Positions; served: ModelInfo }> {
  const {
    vector,
    alphas = [vector.alpha ?? []].flat(),
    positions = vector.positions ?? definitionOf(vector).positions,
  } = options;
  const { onWarning } = options;
  const sampling = resolve(samplingSchema, options);
  if (alphas.length === 0) throw new FaithSteerError(`${vector.method}: the vector has no α. Give alphas.`);
  const questions = options.questions.map((question, index) =>
    typeof question === "string" ? { name: `question ${index + 1}`, question } : question,
  );
  const connection = await Connection.open({ ...options, parallel: options.parallel ?? STREAMS }, onWarning);
  try {
    const served = connection.info;
    for (const message of [...served.warnings, ...misfits(served, vector, positions)]) onWarning?.(message);
    for (const alpha of alphas) requireAlpha(served, vector, alpha);
    const interventions = alphas.map((alpha) => steer(vector, alpha, positions));
    for await (const answers of compareAnswers(connection, questions, interventions, sampling)) {
      yield { ...answers, alphas, positions, served };
    }
  } finally {
    connection.close();
  }
}
