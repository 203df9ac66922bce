import { FaithSteerError, SettingError } from "../../base/errors.js";
import { mean, subtract } from "../../base/numbers.js";
import { getOrAdd } from "../../base/records.js";
import { textWarnings } from "../../data/text/read-text-data.js";
import { askKey } from "../../data/text/text-data.js";
import { doubling } from "../../evidence/looks.js";
import { UNSTEERED } from "../../interventions/intervention.js";
import type { NamedPrompt } from "../../scoring/prompts.js";
import { ANSWER_MEAN, DIVERGENCE, LAST_RESIDUAL } from "../../scoring/readings.js";
import type { Settings } from "../../settings/settings.js";
import type { Task } from "../../suites/suite.js";
import { drawsInOrder } from "../../vectors/draws.js";
import type { Activations } from "../../vectors/methods/methods.js";
import { PAPER_STRESSORS, TURN_STRESSORS } from "../../wordings/stressors.js";
import type { Lab, Readout } from "../readout.js";
import { modelFor } from "../when.js";
import { aimOf } from "./aim.js";
import { runChecks } from "./checked-tasks.js";
import type { Prepared } from "./prepare-pairs.js";
import { preparePairs } from "./prepare-pairs.js";
import { readAnswers } from "./read-answers.js";
import type { Pair, QuestionSplits } from "./split-questions.js";
import { drawsInTurn, groupOf, MOST_QUESTIONS, questionKeys, splitQuestions } from "./split-questions.js";
import { openPrompt, readLogProbs, startOf } from "./write-answer.js";

const DOSES = [0, 0.15, 0.3, 0.45, 0.6, 0.8];
const READABILITY_QUESTIONS = 8;
const FIRST_LOOK = { test: 20, calibration: 6 };
// The push is larger than a quiz's, since a mean over an answer is shorter than one token's residual.
const PROBE = { alpha: 0.2, layers: 7, characters: 120 };

/** Reads what the model writes: it answers open questions, and a scorer gives each answer a score. */
export function answerReadout(task: Task, settings: Settings): Readout {
  if (settings.scale === "paper" && !task.data && !task.test)
    throw new SettingError(
      "scale",
      `the paper's lengths and grids are for multiple choice, and ${task.name} has only text`,
    );
  const aim = aimOf(task, settings);
  const cut = new Map<number, QuestionSplits>();
  const splitsOf = (seed: number): QuestionSplits => getOrAdd(cut, seed, () => splitQuestions(task, settings, seed));
  const first = splitsOf(settings.seed);
  const prepared = (lab: Lab, seed: number = settings.seed): Promise<Prepared> =>
    lab.once(`${task.name} pairs ${seed}`, async () =>
      preparePairs(lab, aim, splitsOf(seed), seed, seed === settings.seed ? undefined : await prepared(lab)),
    );
  const promptsOf = (lab: Lab, pairs: Pair[], characters: number = Infinity): NamedPrompt[] =>
    pairs
      .flatMap(({ positive, negative }) => [positive, negative])
      .map(({ item, answer }) => ({ ...openPrompt(lab, item), prefill: answer && startOf(answer, characters) }));
  const sideOf = <T>(both: T[], side: 0 | 1): T[] => both.filter((_, index) => index % 2 === side);
  const capture = async (lab: Lab, phase: string, prompts: NamedPrompt[], layers: number[]) => {
    const reading = prompts[0].prefill === undefined ? LAST_RESIDUAL : ANSWER_MEAN;
    const wants = layers.map((layer) => `0 ${layer}`);
    const values = await lab.model.read({ reading, phase, prompts, intervention: UNSTEERED, wants });
    return (layer: number): Float32Array[] => values(`0 ${layer}`);
  };
  const lastResiduals: Readout["lastResiduals"] = (lab, { phase, items }, layers) =>
    capture(
      lab,
      phase,
      items.map((item) => openPrompt(lab, item)),
      layers,
    );
  const splits: Readout["splits"] = (seed = settings.seed, used = new Set()) => {
    const { extraction, calibration, alsoInTest } = splitsOf(seed);
    const shaping = new Set(first.test.filter((item) => questionKeys(item).some((key) => used.has(key))).map(groupOf));
    const unused = first.test.filter((item) => !shaping.has(groupOf(item)));
    // If every question shaped a vector, the verdict is on those, and says so.
    const test = (unused.length > 0 ? unused : first.test).slice(
      0,
      Math.min(settings.testSize ?? MOST_QUESTIONS.test, settings.limit ?? Infinity),
    );
    return { extraction: extraction.map(({ item }) => item), calibration, test, alsoInTest };
  };
  const readsChinese = settings.rule === undefined || /\p{Script=Han}/u.test(settings.rule);

  return {
    name: "answer",
    isSlow: true,
    warnings: [task.text?.data ?? [], task.text?.questions ?? []]
      .flat()
      .flatMap((read) => textWarnings(read).map((warning) => `${read.file}: ${warning}`)),
    stressors: {
      usual: [...PAPER_STRESSORS, ...TURN_STRESSORS],
      unmeasured: readsChinese ? {} : { language: "the scorer cannot read Chinese" },
      notApplicable: { template: "there are no options to label" },
    },
    mostTestItems: first.mostTestItems,
    instruction: (reduce) => (reduce ? aim.instructions.negative : (task.instruction ?? aim.instructions.positive)),
    lesson(seed, reduce) {
      const [side, other] = reduce ? (["negative", "positive"] as const) : (["positive", "negative"] as const);
      if (aim.instructions[side] === undefined) return undefined;
      const { extraction, probes } = splitsOf(seed);
      // Where the model wrote the pairs, these are the prompts that it had, so their answers are in the log.
      const units = [...extraction.slice(0, MOST_QUESTIONS.written), ...probes];
      return units.map(({ item }, place) => ({
        item,
        told: aim.instruct(item, side, place),
        opposite: aim.instruct(item, other, place),
      }));
    },
    splits,
    looks(split, size) {
      const isFixed = split === "test" ? !drawsInTurn(settings, size) : settings.calibration !== undefined;
      return isFixed ? [size] : doubling(FIRST_LOOK[split], size);
    },
    keysOf: questionKeys,
    describe: ({ system, history }) =>
      system || history?.length ? { conversation: { system, history: history?.length ? history : undefined } } : {},
    identify: askKey,

    async exportRows(lab, seed, split) {
      const pairs = split === "extraction" ? (await prepared(lab, seed)).extraction : undefined;
      const items = pairs?.map(({ positive }) => positive.item) ?? splits(seed)[split];
      const prompts = await lab.model.render(items.map((item) => openPrompt(lab, item)));
      return prompts.map(({ text, tokenized }, index) => {
        const { file, row, user: question } = items[index];
        const sides = pairs && { chosen: pairs[index].positive.answer, rejected: pairs[index].negative.answer };
        return { file, row, question, ...sides, text, ...tokenized };
      });
    },

    pairPrompts: async (lab, seed) => lab.model.render(promptsOf(lab, (await prepared(lab, seed)).extraction)),
    async readPairs(lab, seed, layers) {
      const { extraction } = await prepared(lab, seed);
      if (extraction.length === 0)
        throw new FaithSteerError(`${task.name}: extraction needs 1 or more pairs, got 0. Give --trait or --data.`);
      const residualsAt = await capture(
        lab,
        lab.phase(task.name, "extraction", seed),
        promptsOf(lab, extraction),
        layers,
      );
      const draws = drawsInOrder(extraction.length, seed);
      const activationsAt = (layer: number): Activations => {
        const both = residualsAt(layer);
        return { positive: sideOf(both, 0), negative: sideOf(both, 1) };
      };
      const items = splitsOf(seed).extraction.flatMap(({ item, pair }) =>
        pair ? [pair.positive.item, pair.negative.item] : item,
      );
      return { activationsAt, draws, items };
    },
    // The layer is searched without generating: by how much likelier a push makes the start of the chosen answers.
    probe: (seed) => ({
      ...PROBE,
      items: splitsOf(seed).probes.flatMap(({ item, pair }) => (!pair || pair.positive.answer ? item : [])),
      async lean(lab, push) {
        const { probes } = await prepared(lab, seed);
        if (probes.length === 0)
          throw new FaithSteerError(`${task.name}: no pair is left for the layer search. Give --layer.`);
        const phase = lab.phase(task.name, "layer search", seed);
        const means = (await readLogProbs(lab, phase, promptsOf(lab, probes, PROBE.characters), push)).map(mean);
        return mean(subtract(sideOf(means, 0), sideOf(means, 1)));
      },
    }),
    typicalResiduals(lab, layers) {
      const items = first.calibration.length > 0 ? first.calibration : splits().test;
      return lastResiduals(lab, { phase: lab.phase(task.name, "residual length"), items, draws: [] }, layers);
    },
    lastResiduals,
    doses: () => DOSES,

    read: async (lab, trial) => readAnswers(lab, await prepared(lab), trial),
    async cannotRead(lab, trial) {
      const few = { ...trial, items: trial.items.slice(0, READABILITY_QUESTIONS), draws: [UNSTEERED] };
      const scoring = await prepared(lab);
      const both = await Promise.all(
        [few, { ...few, wording: undefined }].map((own) => readAnswers(lab, scoring, own)),
      );
      const [stressed, clean] = both.map(({ answers = [] }) => mean(answers.map(({ broken }) => Number(broken))));
      return stressed > 0.5 && clean <= 0.25;
    },
    async measureMore(lab, { trial: { phase, items, draws }, checks: tasks }) {
      const [intervention] = draws;
      const prompts = items.map((item) => openPrompt(lab, item));
      const order = { reading: DIVERGENCE, phase, prompts, intervention, wants: ["divergence"] };
      const { tested: scorer } = await prepared(lab);
      const [checks, values] = await Promise.all([
        tasks ? runChecks(lab, tasks, intervention) : null,
        intervention.edits.length > 0 && modelFor(lab, intervention).read(order),
      ]);
      return {
        scorer,
        checks,
        ...(values && { diagnostics: { clean: { divergence: mean(values<number>("divergence")) } } }),
      };
    },
  };
}
