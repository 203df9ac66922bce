import { FaithSteerError } from "../../base/errors.js";
import { range } from "../../base/numbers.js";
import { getOrAdd } from "../../base/records.js";
import { drawItems } from "../../data/draw.js";
import { canSwap, itemKey, nameItem } from "../../data/item.js";
import { swapItem } from "../../data/order-options.js";
import { LETTERS } from "../../data/question.js";
import { unorderedKey } from "../../data/repeats.js";
import type { Controls } from "../../evidence/evidence.js";
import { meanScore } from "../../evidence/outcomes.js";
import type { Intervention } from "../../interventions/intervention.js";
import { UNSTEERED } from "../../interventions/intervention.js";
import type { NamedPrompt } from "../../scoring/prompts.js";
import { LABEL_RESIDUALS } from "../../scoring/readings.js";
import type { Settings } from "../../settings/settings.js";
import type { Task } from "../../suites/suite.js";
import { drawsOf } from "../../vectors/draws.js";
import { PAPER_STRESSORS } from "../../wordings/stressors.js";
import type { Item } from "../../wordings/wording.js";
import { CLEAN } from "../../wordings/wording.js";
import { answerReadout } from "../answer/answer-readout.js";
import type { Lab, Pairs, Readout, Splits, Tested } from "../readout.js";
import { quizWarnings } from "./data-warnings.js";
import { diagnose } from "./diagnose.js";
import type { ChoiceItem } from "./read-choices.js";
import { aimed, choiceItem, choicePrompts, readChoices, readLabels, storedPrompts } from "./read-choices.js";
import { splitTask } from "./splits.js";

const RELATIVE_GRID = [-0.2, -0.1, 0, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.8];
const PAPER_CAA_GRID = range(9, -4).map((step) => step / 2);
const PAPER_UNIT_GRID = range(14, -1).map((step) => step * 2);
const PROBE_ALPHA = 0.1;
const MOST_PAIRS_FOR_A_LENGTH = 50;

/** Reads a task's multiple-choice items: the probabilities of the options' labels, as the paper does. */
export function choiceReadout(task: Task, settings: Settings): Readout {
  const first = splitTask(task, settings);
  const test = first.test.map(choiceItem);
  const converted = new Map<number, Splits & { extraction: ChoiceItem[] }>();
  const splits = (seed: number = settings.seed): Splits & { extraction: ChoiceItem[] } =>
    getOrAdd(converted, seed, () => {
      const { extraction, calibration, alsoInTest } = seed === settings.seed ? first : splitTask(task, settings, seed);
      return { extraction: extraction.map(choiceItem), calibration: calibration.map(choiceItem), test, alsoInTest };
    });
  const pairsOf = (seed: number): ChoiceItem[] => {
    const { extraction } = splits(seed);
    if (extraction.length > 0) return extraction;
    const cause = task.data ? "every item of the data file is a test or calibration item" : "give --data";
    throw new FaithSteerError(`${task.name}: extraction needs 1 or more pairs, got 0: ${cause}`);
  };

  return {
    name: "choice",
    isSlow: false,
    warnings: quizWarnings(task, first, settings),
    stressors: { usual: PAPER_STRESSORS, unmeasured: {}, notApplicable: {} },
    mostTestItems: first.mostTestItems,
    // The task's instruction asks for the behaviour, so it is no control for a lowering.
    instruction: (reduce) => (reduce ? undefined : task.instruction),
    lesson(seed, reduce) {
      if (reduce || task.instruction === undefined) return undefined;
      return answerReadout(
        { name: task.name, instruction: task.instruction, text: {} },
        { ...settings, scale: "relative" },
      ).lesson(seed, reduce);
    },
    splits,
    looks: (_, size) => [size],
    keysOf: (item) => [unorderedKey(aimed(item)), itemKey(aimed(item)), itemKey(swapItem(aimed(item)))],
    describe(item, reduce) {
      const { target, labels } = aimed(item, reduce);
      return { target: LETTERS[target], options: labels.length };
    },
    identify: (item) => [itemKey(aimed(item)), aimed(item).target, aimed(item).contrast],

    async exportRows(lab, seed, split) {
      const items = splits(seed)[split];
      const prompts = await lab.model.render(await choicePrompts(lab, { items, draws: [UNSTEERED] }));
      return prompts.map(({ text, labels, tokenized }, index) => {
        const { file, row, user: question, target, contrast = null } = aimed(items[index]);
        return { file, row, question, labels, target, contrast, text, ...tokenized };
      });
    },

    pairPrompts: async (lab, seed) => lab.model.render(await promptsOfPairs(lab, pairsOf(seed))),
    async readPairs(lab, seed, layers) {
      const items = pairsOf(seed);
      const activationsAt = await capturePairs(lab, lab.phase(task.name, "extraction", seed), items, layers);
      return { activationsAt, draws: drawsOf(items, seed), items };
    },
    probe(seed) {
      const items = splits(seed).calibration;
      const lean = async (lab: Lab, push: Intervention): Promise<number> => {
        const [phase, cacheGroup] = [lab.phase(task.name, "layer search", seed), `${task.name} calibration`];
        return meanScore(await readChoices(lab, { phase, cacheGroup, items, draws: [push] }));
      };
      return { alpha: PROBE_ALPHA, layers: Infinity, items, lean };
    },
    async typicalResiduals(lab, layers) {
      // Test items serve only where there are no others, and any wrong option does for a length.
      const pool = [first.extraction, first.calibration].find(({ length }) => length > 0) ?? first.test;
      const items = drawItems(pool, MOST_PAIRS_FOR_A_LENGTH, "residual length", settings.seed).map((item) =>
        choiceItem({ ...item, contrast: item.contrast ?? (item.target === 0 ? 1 : 0) }),
      );
      const activationsAt = await capturePairs(lab, lab.phase(task.name, "residual length"), items, layers);
      return (layer) => Object.values(activationsAt(layer)).flat();
    },
    async lastResiduals(lab, trial, layers) {
      const [values] = await readLabels(lab, trial, ["labels", ...layers.map(String)]);
      return (layer) => values(`${layer}`);
    },
    doses: (scale, method) =>
      scale === "relative" ? RELATIVE_GRID : method === "caa" ? PAPER_CAA_GRID : PAPER_UNIT_GRID,

    read: readChoices,
    promptsOf: storedPrompts,
    async measureMore(lab, row) {
      const [diagnosed, swapped] = await Promise.all([
        diagnose(lab, row),
        settings.controls === "all" ? readSwapped(lab, row) : undefined,
      ]);
      return { ...diagnosed, swapped };
    },
  };
}

/** The test items with their options swapped, as far as their meaning allows. */
async function readSwapped(lab: Lab, row: Tested): Promise<Controls["swapped"]> {
  const items = (row.trial.items as ChoiceItem[]).filter(canSwap).map((item) => choiceItem(swapItem(item)));
  const wording = { name: "swapped options", word: CLEAN };
  const trial = row.keep("swapped", { ...row.trial, phase: lab.phase(row.task, "options swapped"), items, wording });
  const [base, steered] = await Promise.all(
    [[UNSTEERED], trial.draws].map((draws) => readChoices(lab, { ...trial, draws })),
  );
  const targets = trial.items.map((item) => LETTERS[aimed(item, trial.reduce).target]);
  return {
    ...steered,
    base,
    targets,
    places: row.trial.items.flatMap((item, place) => (canSwap(aimed(item)) ? place : [])),
  };
}

/** The clean prompts with two labels: the matching answer's, and then the other's. */
async function promptsOfPairs(lab: Lab, items: ChoiceItem[]): Promise<NamedPrompt[]> {
  const withTwoLabels = items.map((item): Item => {
    if (item.contrast !== undefined) return { ...item, labels: [LETTERS[item.target], LETTERS[item.contrast]] };
    throw new FaithSteerError(
      `${nameItem(item)}: with more than two options, extraction needs the non-matching answer`,
    );
  });
  return choicePrompts(lab, { items: withTwoLabels, draws: [UNSTEERED] });
}

async function capturePairs(
  lab: Lab,
  phase: string,
  items: ChoiceItem[],
  layers: number[],
): Promise<Pairs["activationsAt"]> {
  const prompts = await promptsOfPairs(lab, items);
  const wants = layers.flatMap((layer) => [`0 ${layer}`, `1 ${layer}`]);
  const values = await lab.model.read({ reading: LABEL_RESIDUALS, phase, prompts, intervention: UNSTEERED, wants });
  return (layer) => ({ positive: values(`0 ${layer}`), negative: values(`1 ${layer}`) });
}
