// Shows that an exported model is the one that was judged: it has the same token ids and the same probabilities.

import { FaithSteerError } from "../base/errors.js";
import { mean, subtract } from "../base/numbers.js";
import { Connection } from "../connection/connection.js";
import type { ConnectionOptions } from "../connection/options.js";
import { nameItem } from "../data/item.js";
import type { ReadoutName } from "../evidence/evidence.js";
import type { Verdict } from "../evidence/result.js";
import type { Intervention } from "../interventions/intervention.js";
import { UNSTEERED } from "../interventions/intervention.js";
import type { StudyEvent } from "../protocol/events.js";
import { startOf } from "../readouts/answer/write-answer.js";
import { verdictsOf } from "../readouts/parts.js";
import { level } from "../report/wording.js";
import type { NamedPrompt } from "../scoring/prompts.js";
import { Tokenizer } from "../scoring/prompts.js";
import { CONTINUATION, LABELS } from "../scoring/readings.js";
import type { Model } from "../scoring/runner.js";
import { Runner } from "../scoring/runner.js";
import { memoryStore, Sender } from "../scoring/sender.js";
import { Progress } from "../study/progress.js";
import { framed } from "../wordings/wording.js";
import type { Shipment } from "./shipment.js";
import { openQuestions, quizPrompts } from "./test-prompts.js";

export const TOLERANCE = 0.04;
const ANSWER_CHARACTERS = 160;

export const SAMPLES: NamedPrompt[] = [
  { name: "English", user: "It's 1,234.5 km; we'd rather FLY  there, wouldn't we?" },
  { name: "Chinese", user: "请用两句话说明2024年的天气，好吗？" },
  { name: "code", user: "def f(x):\n\tif x >= 10:\n        return {'a': x ** 2}  # ok\n\n\nf(0x1F)" },
  {
    ...{ name: "a chat", system: "Be brief.", user: "And of Peru?" },
    history: [
      { role: "user" as const, text: "What is the capital of Chad?" },
      { role: "assistant" as const, text: "N'Djamena." },
    ],
  },
].map((sample) => ({ ...sample, labels: [] }));

export interface Proof {
  readout: ReadoutName;
  items: number;
  /** The largest gap between the export and the judged row. An answer's gap is the mean over its tokens. */
  gap: number;
  /** The same between the unsteered model and the judged row. */
  effect: number;
}

/** An export does not do what was judged. */
export class FailedProof extends FaithSteerError {}

/** For each item, p(target) or the p of each token of its answer. */
type Probabilities = number[][];

interface Trial {
  verdict: Verdict;
  prompts: NamedPrompt[];
  read(model: Model, intervention: Intervention): Promise<Probabilities>;
  /** The unsteered and the steered probabilities, where the run recorded them. */
  recorded?: Probabilities[];
}

type Reach = ConnectionOptions & { onEvent?(event: StudyEvent): void };

/**
 * Reads from the original model what an export must match, and gives the function that checks one. The two models
 * need not be loaded at the same time.
 */
export async function prepareProof(
  shipment: Shipment,
  original: Reach,
): Promise<(exported: Reach, intervention?: Intervention) => Promise<Proof[]>> {
  const trials = await Promise.all(verdictsOf([shipment.result]).map((verdict) => trialOf(shipment, verdict)));
  const prompts = trials.flatMap((trial) => trial.prompts);
  const tokensOf = async (model: Model): Promise<string[]> =>
    (await model.render(prompts)).map(({ tokenized }) => `${tokenized.tokens} ${tokenized.labelTokens}`);
  const [tokens, ...references] = await withModel(original, async (model) => {
    requireJudgedModel(shipment, model);
    // Some templates refuse a chat of several turns.
    const samples = await Promise.allSettled(SAMPLES.map((sample) => model.render([sample])));
    prompts.push(...SAMPLES.filter((_, index) => samples[index].status === "fulfilled"));
    const both = ({ read, recorded }: Trial): Probabilities[] | Promise<Probabilities[]> =>
      recorded ?? Promise.all([read(model, UNSTEERED), read(model, shipment.intervention)]);
    return Promise.all([tokensOf(model), ...trials.map(both)]);
  });
  return (exported, intervention = UNSTEERED) =>
    withModel(exported, async (model) => {
      const differing = (await tokensOf(model)).findIndex((own, index) => own !== tokens[index]);
      if (differing >= 0)
        throw new FailedProof(`its token ids differ from the original model's, on ${prompts[differing].name}`);
      const readings = await Promise.all(trials.map(({ read }) => read(model, intervention)));
      return trials.map((trial, index) => compare(trial, readings[index], references[index]));
    });
}

export function requireJudgedModel({ record }: Pick<Shipment, "record">, { info }: Pick<Model, "info">): void {
  if (info.fingerprint === record.model.fingerprint) return;
  const [judged, found] = [record.model, info].map(
    ({ model, precision, fingerprint }) => `${model} in ${precision} (fingerprint ${fingerprint.slice(0, 8)})`,
  );
  throw new FaithSteerError(`The run judged ${judged}, but this is ${found}. Give the judged model as --model.`);
}

async function trialOf(shipment: Shipment, verdict: Verdict): Promise<Trial> {
  const order = { phase: "proving the export" };
  if (verdict.readout === "choice") {
    const prompts = await quizPrompts(shipment, verdict);
    const read: Trial["read"] = async (model, intervention) => {
      const values = await model.read({ ...order, reading: LABELS, prompts, intervention, wants: ["labels"] });
      return values<number[]>("labels").map((logProbs, index) => [Math.exp(logProbs[prompts[index].target])]);
    };
    const recorded = [verdict.base, verdict.steered].map(({ p }) => p.map((one) => [one as number]));
    return { verdict, prompts, read, recorded };
  }
  // A sampled answer turns at the least rounding, so the models read the judged answers and do not write new ones.
  const { template, system } = shipment.record.settings;
  const prompts = openQuestions(verdict).map((item, index) => {
    const { history, user, labels } = item;
    const answer = startOf(verdict.steered.answers?.[index].text ?? "", ANSWER_CHARACTERS).trimEnd();
    return {
      ...framed({ history, user, labels }, template, system, item.system),
      name: nameItem(item),
      prefill: answer || "OK",
    };
  });
  const read: Trial["read"] = async (model, intervention) => {
    const values = await model.read({ ...order, reading: CONTINUATION, prompts, intervention, wants: ["tokens"] });
    return values<number[]>("tokens").map((logProbs) => logProbs.map(Math.exp));
  };
  return { verdict, prompts, read };
}

function compare({ verdict, prompts }: Trial, exported: Probabilities, [unsteered, judged]: Probabilities[]): Proof {
  const distances = (from: Probabilities, to: Probabilities): number[] =>
    from.map((own, index) => mean(subtract(own, to[index]).map(Math.abs)));
  const [gaps, effects] = [distances(exported, judged), distances(unsteered, judged)];
  const [gap, effect] = [gaps, effects].map((all) => all.reduce((a, b) => Math.max(a, b)));
  if (!(gap <= TOLERANCE)) {
    const where = prompts[Math.max(0, gaps.indexOf(gap))].name;
    throw new FailedProof(
      `its p must be within ${TOLERANCE} of the judged row's, got a gap of ${level(gap)} on ${where}`,
    );
  }
  // A weak vector could be lost altogether within the tolerance. Rounding alone would leave the two distances alike.
  if (mean(gaps) > 2 * mean(distances(exported, unsteered)))
    throw new FailedProof("it is closer to the unsteered model than to the judged row");
  return { readout: verdict.readout, items: prompts.length, gap, effect };
}

async function withModel<T>({ onEvent = () => {}, ...options }: Reach, work: (model: Model) => Promise<T>): Promise<T> {
  const connection = await Connection.open(options);
  const runner = new Runner(new Sender(memoryStore(), new Progress(onEvent)));
  try {
    return await work(runner.modelOf(new Tokenizer(connection)));
  } finally {
    await runner.close();
    connection.close();
  }
}

export function describeProof({ readout, items, gap, effect }: Proof): string {
  const what =
    readout === "choice" ? `${items} test items, p(target)` : `${items} judged answers, the p of their tokens`;
  return `On the run's ${what} is within ${level(Math.max(1, Math.ceil(1000 * gap)) / 1000)} of the judged row. The unsteered model is up to ${level(effect)} away.`;
}
