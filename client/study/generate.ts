import { z } from "zod";
import { resolve } from "../base/check-input.js";
import { FaithSteerError } from "../base/errors.js";
import { Connection } from "../connection/connection.js";
import type { ConnectionOptions } from "../connection/options.js";
import type { ModelInfo } from "../connection/replica.js";
import type { OpenQuestion } from "../data/text/text-data.js";
import { misfits, requireAlpha } from "../protocol/check-vector.js";
import { noiseFor } from "../readouts/answer/write-answer.js";
import { userTurnMeans } from "../readouts/when.js";
import type { Answer, Comparison } from "../report/terminal/answers-text.js";
import { asJudged } from "../scoring/as-judged.js";
import type { NamedPrompt } from "../scoring/prompts.js";
import { Tokenizer } from "../scoring/prompts.js";
import type { Written } from "../scoring/readings.js";
import { writing } from "../scoring/readings.js";
import { Runner } from "../scoring/runner.js";
import { memoryStore, Sender } from "../scoring/sender.js";
import { positionsOf } from "../settings/settings.js";
import type { Positions, SteeringVector } from "../vectors/steering-vector.js";
import { joinSystems } from "../wordings/wording.js";

export type Sampling = z.output<typeof samplingSchema>;

export interface GenerateOptions extends ConnectionOptions, Partial<Sampling> {
  questions: (string | OpenQuestion)[];
  vector: SteeringVector;
  /** Default: the vector's α*. */
  alphas?: number[];
  /** Default: the vector's. */
  positions?: Positions;
  onWarning?: (message: string) => void;
}

// Each step adds one token to each answer, so a full batch needs many answers.
const STREAMS = 16;
const uint32 = z
  .int()
  .min(0)
  .max(2 ** 32 - 1);

/** The bounds that do not depend on the model. */
export const samplingSchema = z.object({
  system: z.string().optional(),
  maxTokens: uint32.min(1).default(128),
  temperature: z.number().min(0).max(100).default(0),
  topK: uint32.default(0),
  topP: z.number().min(0).max(1).default(1),
  seed: uint32.default(0),
  stop: z.array(z.string().min(1)).default([]),
});

/**
 * Answers each question unsteered and at each α, and yields the answers in the questions' order. The vector acts as it
 * was judged, with its condition and its system prompts. `system` takes the place of its deployment's prompt.
 */
export async function* generate(
  options: GenerateOptions,
): AsyncIterable<Comparison & { alphas: number[]; positions: Positions; served: ModelInfo }> {
  const { vector, onWarning, alphas = [vector.alpha ?? []].flat(), positions = positionsOf({}, vector) } = options;
  const { system, seed, ...sampling } = resolve(samplingSchema, options);
  if (alphas.length === 0) throw new FaithSteerError(`${vector.method}: the vector has no α. Give alphas.`);
  const questions = options.questions.map((question, index) =>
    typeof question === "string" ? { name: `question ${index + 1}`, question } : question,
  );
  const connection = await Connection.open({ ...options, parallel: options.parallel ?? STREAMS }, onWarning);
  const runner = new Runner(new Sender(memoryStore()));
  try {
    const served = connection.info;
    for (const message of [...served.warnings, ...misfits(served, vector, positions)]) onWarning?.(message);
    for (const alpha of alphas) requireAlpha(served, vector, alpha);
    const model = runner.modelOf(new Tokenizer(connection));
    const deployed = { ...vector, system: system ?? vector.system };
    const answerTo = async (question: OpenQuestion, alpha?: number): Promise<Answer> => {
      const { name, history, question: user } = question;
      const under = (system?: string): NamedPrompt[] => [{ name, system, history, user, labels: [] }];
      const treatment = await asJudged(
        alpha === undefined ? [] : [{ vector: deployed, alpha, positions }],
        joinSystems([deployed.system, question.system]),
        async (own, layer) =>
          user.trim() ? (await userTurnMeans(model, name, under(own), [layer]))(layer)[0] : undefined,
      );
      const [prompts, intervention, [fired]] = [under(treatment.system), { edits: treatment.edits }, treatment.fired];
      const noise = noiseFor(user, { seed, ...sampling });
      const order = { reading: writing(sampling), phase: name, prompts, intervention, wants: [noise] };
      const [{ text, finish }] = (await model.read(order))<Written>(noise);
      return { text, finish, ...(fired !== undefined && { fired }) };
    };
    const pending = questions.map((question) =>
      Promise.all([undefined, ...alphas].map((alpha) => answerTo(question, alpha))),
    );
    // A later failure is thrown in its turn, after the answers before it.
    void Promise.allSettled(pending);
    for (const [index, answers] of pending.entries()) {
      const [unsteered, ...steered] = await answers;
      yield { ...questions[index], unsteered, steered, alphas, positions, served };
    }
  } finally {
    await runner.close();
    connection.close();
  }
}
