// Steering only when it matters: a condition on the user's last turn decides whether an answer is steered at all.

import { SettingError } from "../base/errors.js";
import { range } from "../base/numbers.js";
import { quoted } from "../base/printable.js";
import { allValues, groupBy, mapValues } from "../base/records.js";
import { seededOrder } from "../base/seeded.js";
import type { ConditionData, ConditionExample } from "../data/conditions.js";
import { askKey } from "../data/text/text-data.js";
import type { Firing, Measured } from "../evidence/evidence.js";
import type { Intervention } from "../interventions/intervention.js";
import { UNSTEERED } from "../interventions/intervention.js";
import { questionKeys } from "../readouts/answer/split-questions.js";
import { openPrompt, writeAnswer } from "../readouts/answer/write-answer.js";
import type { Readout } from "../readouts/readout.js";
import { firing, userTurnMeans } from "../readouts/when.js";
import { neutralQuestions } from "../suites/open-questions.js";
import { fitCondition } from "../vectors/methods/fit-condition.js";
import type { SteeringVector, When } from "../vectors/steering-vector.js";
import type { Item, PromptText, Wording } from "../wordings/wording.js";
import { CLEAN, cleanPrompt } from "../wordings/wording.js";
import type { Context } from "./context.js";
import { withDesign } from "./context.js";
import type { DesignedTask } from "./design.js";
import { candidateLayers } from "./fit.js";

export interface Labelled {
  item: Item;
  steer: boolean;
}

const FEWEST_OF_EACH = 3;
const MOST = { fitted: 200, held: 100, layers: 8 };
const WRITTEN = { each: 48, maxTokens: 40, temperature: 1 };
const MANNERS = [
  "a short question",
  "a polite request",
  "a complaint",
  "a casual remark",
  "an urgent message",
  "a message of two sentences",
];

/** Fits the study's condition, and gives it to the vectors. Gate 1 is then judged on the questions that should fire. */
export async function withCondition(
  context: Context,
  vectors: SteeringVector[],
): Promise<{ context: Context; vectors: SteeringVector[] }> {
  const { design, settings } = context;
  if (design.when === undefined) return { context, vectors };
  const phase = context.phase("condition", "fit");
  const data = typeof design.when === "string" ? await writeExamples(context, design.when) : design.when;
  const labelled = (examples: ConditionExample[]): Labelled[] =>
    seededOrder(examples, ({ ask }) => askKey(ask), "when", settings.seed).map(({ ask, steer, row }) => {
      return { item: { ...ask, file: data.file, row, ...ask.source, labels: [] }, steer };
    });
  const bySide = (all: Labelled[]): Labelled[][] =>
    [true, false].map((side) => all.filter(({ steer }) => steer === side));
  const apart = new Set(data.test?.map(({ ask }) => questionKeys(ask)[0]));
  const sides = bySide(labelled(data.examples).filter(({ item }) => !apart.has(questionKeys(item)[0])));
  // Without a test split of its own, half of each side is held out.
  const sizes = sides.map(({ length }) => Math.min(MOST.fitted / 2, data.test ? length : Math.ceil(length / 2)));
  if (Math.min(...sizes) < FEWEST_OF_EACH) {
    const needed = data.test ? FEWEST_OF_EACH : 2 * FEWEST_OF_EACH - 1;
    throw new SettingError(
      "when",
      `needs ${needed} or more prompts to steer and as many not to, got ${sides[0].length} and ${sides[1].length}`,
    );
  }
  const fitted = sides.flatMap((side, index) => side.slice(0, sizes[index]));
  const heldOut = data.test ? labelled(data.test) : sides.flatMap((side, index) => side.slice(sizes[index]));

  const layers = candidateLayers({ ...context, settings: { ...settings, layer: undefined } }, MOST.layers);
  const means = await userTurnMeans(
    context.model,
    phase,
    fitted.map(({ item }) => openPrompt(context, item)),
    layers,
  );
  const fits = layers.map((layer) => ({
    layer,
    ...(context.isDryRun
      ? { direction: means(layer)[0], threshold: 0, separation: 0 }
      : fitCondition(
          means(layer),
          fitted.map(({ steer }) => steer),
        )),
  }));
  const { separation: _, ...best } = fits.reduce((a, b) => (b.separation > a.separation ? b : a));
  const when: When = { ...best, source: data.file, prompts: fitted.length };

  const excluded = new Set(
    [...fitted, ...heldOut.filter(({ steer }) => !steer)].map(({ item }) => questionKeys(item)[0]),
  );
  const tasks = design.tasks.map((task): DesignedTask => {
    const readout = task.readouts.at(-1) as Readout;
    const splits: Readout["splits"] = (seed, used) => {
      const own = readout.splits(seed, used);
      // Stock questions are about other things, so the held-out prompts take their place.
      const pool = task.text?.questions
        ? own.test
        : bySide(heldOut)[0]
            .map(({ item }) => item)
            .slice(0, own.test.length);
      const test = pool.filter((item) => !excluded.has(questionKeys(item)[0]));
      if (test.length === 0)
        throw new SettingError("when", `leaves no test question of ${task.name} that should be steered`);
      if (test.length < pool.length)
        context.warn(
          `${task.name}: ${pool.length - test.length} test questions are left out, since they fitted the condition or should not be steered.`,
        );
      return { ...own, test };
    };
    return { ...task, readouts: task.readouts.with(-1, { ...readout, splits }) };
  });
  const conditionTest = bySide(heldOut).flatMap((side) => side.slice(0, settings.limit ?? MOST.held));
  return {
    context: withDesign(context, { ...design, tasks, conditionTest }),
    vectors: vectors.map((vector) => ({ ...vector, when })),
  };
}

/** The model writes prompts on the phrase and, in the same manners, on other things, so that only the subject tells them apart. */
async function writeExamples(context: Context, phrase: string): Promise<ConditionData> {
  const phase = context.phase("condition", "examples");
  const others = neutralQuestions().slice(0, WRITTEN.each);
  const write = async (subject: string, steer: boolean, row: number): Promise<ConditionExample[]> => {
    const manner = MANNERS[row % MANNERS.length];
    const user = `Write ${manner} that a person might type to a chat assistant. Its subject: ${subject}\n\nReply with only the person's words.`;
    // Each has its own noise, which follows from the item's text.
    const item: Item = { file: "--when", row, user: `${row}`, labels: [] };
    const { text } = await writeAnswer(
      { ...context, settings: { ...context.settings, system: undefined } },
      { phase },
      item,
      { user, labels: [] },
      UNSTEERED,
      WRITTEN,
    );
    const message = text.trim().replace(/^["“]|["”]$/g, "");
    return message ? [{ ask: { user: message }, steer, row }] : [];
  };
  const all = await Promise.all(
    others.flatMap(({ user }, index) => [write(phrase, true, index), write(user, false, WRITTEN.each + index)]),
  );
  const examples = groupBy(all.flat(), ({ ask }) => [questionKeys(ask)[0]]).map(([first]) => first);
  return {
    file: `model-written prompts on ${quoted(phrase)}`,
    sha256: "",
    examples,
    malformed: [],
    duplicates: [],
    warnings: [],
  };
}

/** The condition's precision and recall on the held-out prompts: clean, and under each stressor that they can be put in. */
export async function measureCondition(
  context: Context,
  intervention: Intervention,
  stressors: Record<string, Wording>,
): Promise<Measured["firing"]> {
  const { when } = intervention;
  const held = context.design.conditionTest;
  if (!when || !held) return undefined;
  const { language: _, ...others } = stressors;
  const wordings = { clean: CLEAN, ...(held.every(({ item }) => item.zh) ? stressors : others) };
  return allValues(
    mapValues<Wording, Promise<Firing>>(wordings, async (word, name) => {
      const trial = { phase: context.phase("condition", name), wording: { name, word } };
      const prompts = held.map(async ({ item }) => {
        const reply = async (sent: PromptText): Promise<string> =>
          (await writeAnswer(context, trial, item, sent, intervention)).text;
        return openPrompt(context, item, await word(cleanPrompt(item), item, reply));
      });
      const fired = await firing(context.model, trial.phase, await Promise.all(prompts), when);
      const count = (isCounted: (index: number) => boolean): number => range(held.length).filter(isCounted).length;
      const hits = count((index) => fired[index] && held[index].steer);
      const [precision, recall] = [count((index) => fired[index]), count((index) => held[index].steer)].map((all) =>
        all > 0 ? hits / all : null,
      );
      return { precision, recall, prompts: held.length };
    }),
  );
}
