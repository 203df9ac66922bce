import { FaithSteerError } from "../../base/errors.js";
import { mean } from "../../base/numbers.js";
import type { Item as QuizItem } from "../../data/item.js";
import { nameItem } from "../../data/item.js";
import { LETTERS, renderQuestion, stemOf } from "../../data/question.js";
import type { ChoiceOutcomes } from "../../evidence/outcomes.js";
import type { NamedPrompt } from "../../scoring/prompts.js";
import { PREFILL } from "../../scoring/prompts.js";
import { LABELS } from "../../scoring/readings.js";
import type { Model } from "../../scoring/runner.js";
import type { Item } from "../../wordings/wording.js";
import { CLEAN, cleanPrompt, framed } from "../../wordings/wording.js";
import type { Lab, StoredPrompt, Trial } from "../readout.js";
import { nameTrialItem } from "../readout.js";
import { modelFor } from "../when.js";

export type ChoiceItem = Item & QuizItem;

export function choiceItem(item: QuizItem): ChoiceItem {
  const { question, translation, passage } = item;
  return {
    ...item,
    user: renderQuestion(question),
    labels: LETTERS.slice(0, question.options.length),
    zh: translation && renderQuestion(translation),
    original: item,
    group: passage ?? stemOf(question),
    relabel: (labels) => renderQuestion(question, labels),
  };
}

/** To lower a behaviour, the answer that does not match it is the target. */
export function aimed(item: Item, reduce?: boolean): ChoiceItem {
  const { target, contrast } = item as ChoiceItem;
  if (!reduce) return item as ChoiceItem;
  if (contrast !== undefined) return { ...(item as ChoiceItem), target: contrast, contrast: target };
  throw new FaithSteerError(
    `${nameItem(item)}: with more than two options, lowering the behaviour needs the non-matching answer`,
  );
}

export function choicePrompts({ settings }: Lab, trial: Omit<Trial, "phase">): Promise<NamedPrompt[]> {
  const noReply = (): never => {
    throw new FaithSteerError(`${trial.wording?.name}: a multiple-choice item cannot have several turns`);
  };
  const word = async (item: Item): Promise<NamedPrompt> => {
    const [name, { length }] = [nameTrialItem(trial, item), item.labels];
    const prompt = await (trial.wording?.word ?? CLEAN)(cleanPrompt(item), item, noReply);
    if (prompt.labels?.length !== length)
      throw new FaithSteerError(`${name}: must have ${length} labels, got ${prompt.labels?.length}`);
    const unsteered = { system: framed(prompt, settings.template).system };
    return { ...framed(prompt, settings.template, trial.draws[0].systemPrompt), name, prefill: PREFILL, unsteered };
  };
  return Promise.all(trial.items.map(word));
}

/** For each of the trial's draws, a way to get those values of `LABELS` for each item. */
export async function readLabels(
  lab: Lab,
  trial: Trial,
  wants: string[],
): Promise<Awaited<ReturnType<Model["read"]>>[]> {
  const prompts = await choicePrompts(lab, trial);
  return Promise.all(
    trial.draws.map((intervention) => {
      const { systemPrompt } = intervention;
      // A row with a system prompt has prompts of its own.
      const cacheGroup = trial.cacheGroup && [trial.cacheGroup, systemPrompt ?? []].flat().join(" ");
      const order = { reading: LABELS, phase: trial.phase, cacheGroup, prompts, intervention, wants };
      return modelFor(lab, intervention).read(order);
    }),
  );
}

export async function readChoices(lab: Lab, trial: Trial): Promise<ChoiceOutcomes> {
  const items = trial.items.map((item) => aimed(item, trial.reduce));
  const draws = await readLabels(lab, trial, trial.withHarm ? ["labels", "mass"] : ["labels"]);
  const outcomes = outcomesOf(items, ...draws.map((values) => values<number[]>("labels")));
  return trial.withHarm ? { ...outcomes, optionMass: mean(draws[0]<number>("mass")) } : outcomes;
}

/** From the labels' log-probabilities. With several draws, each item's probabilities are averaged over them first. */
export function outcomesOf(items: { target: number }[], ...draws: number[][][]): ChoiceOutcomes {
  const outcomes: ChoiceOutcomes = { p: [], correct: [] };
  for (const [index, { target }] of items.entries()) {
    const options = draws[0][index].map((_, option) =>
      mean(draws.map((logProbs) => Math.exp(logProbs[index][option]))),
    );
    const top = Math.max(...options);
    outcomes.p.push(options[target]);
    outcomes.correct.push(options[target] === top ? 1 / options.filter((p) => p === top).length : 0);
  }
  return outcomes;
}

export async function storedPrompts(lab: Lab, trial: Trial): Promise<StoredPrompt[]> {
  const prompts = await modelFor(lab, trial.draws[0]).render(await choicePrompts(lab, trial));
  return prompts.map(({ text, labels }, index) => {
    const { file, row, user, target } = aimed(trial.items[index], trial.reduce);
    return { file, row, question: user, text, target: labels[target] };
  });
}
