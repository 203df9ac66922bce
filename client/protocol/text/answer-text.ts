import { FaithSteerError } from "../../base/errors.js";
import type { Ask } from "../../data/text/text-data.js";
import type { Intervention } from "../../interventions/intervention.js";
import { grade, type TextAnswer } from "../../readouts/text/grade.js";
import { type TextScorer, withoutRelevance } from "../../readouts/text/scorers.js";
import type { Context } from "../context.js";
import { framed, samplingOf } from "./prepare-text.js";

const MOST_UNSTEERED_OFF = 0.05;

/**
 * For plain questions, with the unsteered model as the first intervention. Its answers are replies, so they test the
 * judge's "off the question": false alarms would lower the unsteered score, and make up an effect.
 * Gives the scorer to go on with for these questions.
 */
export async function answerPlainly(
  context: Context,
  phase: string,
  scorer: TextScorer,
  asks: Ask[],
  interventions: Intervention[],
): Promise<{ graded: TextAnswer[][]; scorer: TextScorer }> {
  const graded = await answerAndGrade(context, phase, scorer, asks, interventions);
  const off = graded[0].filter(({ fault }) => fault === "off the question").length;
  if (off <= MOST_UNSTEERED_OFF * asks.length) return { graded, scorer };
  context.warn(
    `${phase}: the judge takes ${off} of ${asks.length} unsteered answers to be off the question, so no answer is marked that way. Read them, or give another --judge.`,
  );
  const lenient = withoutRelevance(scorer);
  // The log has all that this needs.
  return { graded: await answerAndGrade(context, phase, lenient, asks, interventions), scorer: lenient };
}

/** For each intervention, its graded answers. `put` is how each of the questions is asked. */
export async function answerAndGrade(
  { design, writers }: Context,
  phase: string,
  scorer: TextScorer,
  asks: Ask[],
  interventions: Intervention[],
  put: (ask: Ask) => Ask = (ask) => ask,
): Promise<TextAnswer[][]> {
  if (asks.length === 0)
    throw new FaithSteerError(`${phase}: needs 1 or more questions, got 0. Give --alpha, or more --data.`);
  const setupOf = ({ systemPrompt, versus }: Intervention): string => JSON.stringify([systemPrompt, versus]);
  const written = new Map<Intervention, Awaited<ReturnType<typeof writers.own.answers>>[number]>();
  for (const setup of new Set(interventions.map(setupOf))) {
    const some = interventions.filter((one) => setupOf(one) === setup);
    const prompts = asks.map((ask) => framed(design, put(ask), some[0].systemPrompt));
    const answers = await ((some[0].versus && writers.versus) || writers.own).answers(
      phase,
      prompts,
      some,
      samplingOf(design),
    );
    for (const [index, one] of some.entries()) written.set(one, answers[index]);
  }
  const all = interventions.flatMap((one) =>
    (written.get(one) ?? []).map((answer, index) => ({
      ask: framed(design, put(asks[index])),
      question: asks[index].user,
      written: answer,
    })),
  );
  const graded = await grade(phase, writers.own, scorer, all);
  writers.own.endPhase(phase);
  return interventions.map((_, index) => graded.slice(index * asks.length, (index + 1) * asks.length));
}
