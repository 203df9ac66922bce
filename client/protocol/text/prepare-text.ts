// What every step on text starts from: the pairs, and a scorer that has been tested on them.
import { type Ask, withSystem } from "../../data/text/text-data.js";
import { UNSTEERED } from "../../interventions/intervention.js";
import { faultOfTokens } from "../../readouts/text/broken.js";
import { areaUnderCurve, type TextScorer, withoutRelevance } from "../../readouts/text/scorers.js";
import type { Sampling } from "../../scoring/writer.js";
import { LEAST_AUC, type TextEvidence } from "../../verdict/text-verdict.js";
import { applyTemplate } from "../../wordings/prompt-templates.js";
import { type Context, phaseName } from "../context.js";
import type { Design } from "../design.js";
import type { Pair, TextDesign, Unit } from "./design-text.js";

export interface Prepared {
  extraction: Pair[];
  calibration: Pair[];
  scorer: TextScorer;
  tested: TextEvidence["scorer"];
}

export const PAIR_TOKENS = 48;
export const TESTED_PAIRS = 24;
const FEWEST_CONFIRMED = 4;
const EXAMPLES = { count: 2, characters: 160 };

const prepared = new WeakMap<TextDesign, Promise<Prepared>>();

export function samplingOf({ settings: { maxTokens = 128, temperature = 0, seed } }: Design): Sampling {
  return { maxTokens, temperature, seed };
}

/** In the user's frame, with `first` before any system text of the question's. */
export function framed({ settings }: Design, ask: Ask, first?: string): Ask {
  const { labels: _, ...inFrame } = applyTemplate(settings.template ?? {}, { ...withSystem(ask, first), labels: [] });
  return inFrame;
}

export function prepareText(context: Context, task: string, text: TextDesign): Promise<Prepared> {
  if (!prepared.has(text))
    prepared.set(
      text,
      prepare(context, task, text).catch((error) => Promise.reject(prepared.delete(text) && error)),
    );
  return prepared.get(text) as Promise<Prepared>;
}

async function prepare(context: Context, task: string, text: TextDesign): Promise<Prepared> {
  const phase = phaseName(context.design, task, "pairs");
  const written = await pairsOf(context, phase, text, [...text.extraction, ...text.calibration]);
  const [extraction, calibration] = [
    written.slice(0, text.extraction.length),
    written.slice(text.extraction.length),
  ].map((some) => some.filter((pair) => pair !== undefined));
  const answered = [...extraction, ...calibration].filter(({ positive }) => positive.answer !== undefined);
  const examples = text.question ? [] : answered.slice(0, EXAMPLES.count);
  const scorer = context.scorerFor(text.question ?? likenessQuestion(examples), task);
  const areWritten = text.extraction.some(({ pair }) => !pair);
  const known = answered
    .slice(scorer.isSelf === undefined ? 0 : examples.length)
    .slice(0, areWritten ? Infinity : TESTED_PAIRS);
  const sides = known.flatMap(({ positive, negative }) => [positive, negative]);
  const scores = await scorer.score(
    phase,
    sides.map(({ ask, answer }) => ({ question: ask.user, text: answer as string })),
    false,
  );
  context.writers.own.endPhase(phase);
  const [plus, minus] = [0, 1].map((side) => known.map((_, index) => scores[2 * index + side].score));
  const [some, others] = [plus, minus].map((all) => all.filter((score) => score !== null));
  // A scorer that fails on all of them is no better than chance.
  const auc = known.length === 0 ? null : some.length * others.length === 0 ? 0.5 : areaUnderCurve(some, others);
  const tested = { name: scorer.name, isSelf: scorer.isSelf ?? false, auc, pairs: known.length };
  if (auc !== null && auc < LEAST_AUC) {
    context.warn(
      `${task}: the scorer tells the sides of ${known.length} pairs apart with an AUC of only ${auc.toFixed(2)}, so the text gates will be incomplete. ` +
        `Give --judge, --ask or --rule.${areWritten ? " Or the model did not follow the trait's instructions." : ""}`,
    );
    // Nor can it be trusted to say that an answer ignores its question.
    return { extraction, calibration, scorer: withoutRelevance(scorer), tested };
  }
  const isConfirmed = (pair: Pair): boolean => (plus[known.indexOf(pair)] ?? 0) > (minus[known.indexOf(pair)] ?? 1);
  const confirmed = (all: Pair[], fewest: number): Pair[] =>
    areWritten && all.filter(isConfirmed).length >= fewest ? all.filter(isConfirmed) : all;
  return {
    extraction: confirmed(extraction, FEWEST_CONFIRMED),
    calibration: confirmed(calibration, 1),
    scorer,
    tested,
  };
}

/** The given pairs, or the model's answers under each instruction, which are then read without it. */
async function pairsOf(
  { design, writers, warn }: Context,
  phase: string,
  text: TextDesign,
  units: Unit[],
): Promise<(Pair | undefined)[]> {
  const inFrame = ({ ask, answer }: Pair["positive"]): Pair["positive"] => ({ ask: framed(design, ask), answer });
  if (units.every(({ pair }) => pair))
    return units.map(({ pair }) => pair && { positive: inFrame(pair.positive), negative: inFrame(pair.negative) });
  const instructed = (["positive", "negative"] as const).flatMap((side) =>
    units.map(({ ask }, index) => framed(design, text.instruct(ask, side, index))),
  );
  const sampling = samplingOf(design);
  const [answers] = await writers.own.answers(phase, instructed, [UNSTEERED], {
    ...sampling,
    maxTokens: Math.min(PAIR_TOKENS, sampling.maxTokens),
  });
  const pairs = units.map(({ ask }, index) => {
    const sides = [answers[index], answers[units.length + index]];
    const [positive, negative] = sides.map(({ text }) => inFrame({ ask, answer: text }));
    return sides.some(faultOfTokens) || positive.answer === negative.answer ? undefined : { positive, negative };
  });
  const lost = pairs.filter((pair) => !pair).length;
  if (lost > 0)
    warn(`${phase}: ${lost} of ${pairs.length} are left out, since an answer is broken or both are the same.`);
  return pairs;
}

function likenessQuestion(examples: Pair[]): string | undefined {
  if (examples.length === 0) return undefined;
  const listed = (side: keyof Pair): string =>
    examples.map((pair) => JSON.stringify(pair[side].answer?.slice(0, EXAMPLES.characters))).join("\n");
  return `\nThese are in one style:\n${listed("positive")}\nThese are in another:\n${listed("negative")}\nIs the text in the first style?`;
}
