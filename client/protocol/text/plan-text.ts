import { FaithSteerError } from "../../base/errors.js";
import { sum } from "../../base/numbers.js";
import { quoted } from "../../base/printable.js";
import { chunks } from "../../base/records.js";
import type { Prompt } from "../../scoring/prompts.js";
import { type Said, wirePrompt } from "../../scoring/writer.js";
import type { SteeringVector } from "../../vectors/steering-vector.js";
import type { Candidate } from "../candidate.js";
import { type Context, phaseName } from "../context.js";
import type { Phase } from "../plan.js";
import { fixedAlpha } from "../settings.js";
import { textGrid } from "./calibrate-text.js";
import type { Unit } from "./design-text.js";
import { byTask, textTrials } from "./evaluate-text.js";
import { SEARCH_CHARACTERS, textLayers } from "./extract-text.js";
import { framed, PAIR_TOKENS, samplingOf, TESTED_PAIRS } from "./prepare-text.js";

// Around an answer: the question on its trait, and that on its relevance.
const JUDGE_TOKENS = { score: 30, relevance: 35 };
const CHARACTERS_PER_TOKEN = 4;

/** The cost of the work on text, if every answer runs to the most tokens. `candidates` are absent before evaluation. */
export async function planText(
  context: Context,
  steps: { extracts: boolean; calibrated: SteeringVector[]; candidates: Candidate[] },
): Promise<Phase[]> {
  const { design } = context;
  const { maxTokens } = samplingOf(design);
  const phases: Phase[] = [];
  const add = async (name: string, said: Said[], conditions: number, each: number, spare: number): Promise<void> => {
    if (said.length === 0 || conditions === 0) return;
    const prompts = await tokenize(context, name, said, spare);
    const tokens = sum(prompts.map(({ tokenized }) => tokenized.tokens.length + conditions * each));
    phases.push({ name, prompts, conditions, tokens, captures: false });
  };
  for (const task of design.tasks) {
    const { writing: text } = task;
    if (!text) continue;
    const scorer = context.scorerFor(
      text.question ?? (text.extraction.some(({ pair }) => pair?.positive.answer) ? "?" : undefined),
      task.name,
    );
    const judging = (tokens: number): number => (scorer.isSelf === undefined ? 0 : tokens + JUDGE_TOKENS.score);
    // An answer is written, read again by the unsteered model, and judged.
    const answering = 2 * maxTokens + judging(maxTokens + JUDGE_TOKENS.relevance);
    const name = (pass: string): string => phaseName(design, task.name, pass);
    const sidesOf = (units: Unit[]): Said[] =>
      units
        .flatMap(({ ask, pair }, place): Said[] =>
          pair
            ? [pair.positive, pair.negative]
            : (["positive", "negative"] as const).map((side) => ({ ask: text.instruct(ask, side, place) })),
        )
        .map((one) => ({ ...one, ask: framed(design, one.ask) }));
    const units = [...text.extraction, ...text.calibration];
    const written = units.some(({ pair }) => !pair) ? Math.min(PAIR_TOKENS, maxTokens) : 0;
    if (written || judging(0))
      await add(
        name("pairs"),
        sidesOf(written ? units : units.slice(0, TESTED_PAIRS)),
        1,
        written + judging(written),
        written,
      );
    if (text.isAlone && steps.extracts) {
      const { length } = textLayers(context, task, text);
      await add(name("extraction"), sidesOf(text.extraction), 1, written, written);
      await add(
        name("layer search"),
        sidesOf(text.calibration),
        length > 1 ? 2 * length : 0,
        SEARCH_CHARACTERS / CHARACTERS_PER_TOKEN,
        0,
      );
    }
    const swept = steps.calibrated.filter(
      (one) => text.isAlone && one.task === task.name && fixedAlpha(design.settings, one) === undefined,
    );
    if (swept.length > 0 && text.calibration.length === 0) {
      throw new FaithSteerError(
        `${task.name}: calibration needs 1 or more questions, got 0. Give --alpha, or more --data.`,
      );
    }
    const asks = text.calibration.map(({ ask }) => ({ ask: framed(design, ask) }));
    await add(name("calibration"), asks, sum(swept.map((vector) => textGrid(vector).length)), answering, maxTokens);
    for (const candidates of byTask(steps.candidates).filter(([one]) => one.task.writing === text)) {
      for (const { phase, put, interventions } of textTrials(design, candidates, scorer.readsChinese).trials) {
        const said = text.test.map((ask) => ({ ask: framed(design, put(ask), interventions[0].systemPrompt) }));
        await add(phase, said, interventions.length, answering, maxTokens);
      }
    }
  }
  return phases;
}

async function tokenize(
  { runner: { connection } }: Context,
  name: string,
  said: Said[],
  spare: number,
): Promise<Prompt[]> {
  const { limits } = connection.info;
  const calls = chunks(said, Math.min(32, limits.prompts)).map((some) =>
    connection.call((client, options) => client.tokenize({ prompts: some.map(wirePrompt) }, options)),
  );
  return (await Promise.all(calls))
    .flatMap(({ prompts }) => prompts)
    .map((rendered, index) => {
      const prompt = { ...rendered, name, key: "", labels: [] } as Prompt;
      const { length } = prompt.tokenized.tokens;
      if (length + spare <= limits.promptTokens) return prompt;
      throw new FaithSteerError(
        `${name}, ${quoted(said[index].ask.user)}: with its answer it must have at most ${limits.promptTokens} tokens (the context), got ${length + spare}. Nothing is truncated: lower --max-tokens, or shorten it.`,
      );
    });
}
