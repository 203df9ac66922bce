import { resolve } from "../../base/check-input.js";
import { FaithSteerError, SettingError } from "../../base/errors.js";
import { seededOrder } from "../../base/seeded.js";
import { type Ask, askKey, type TextData, type TextPair, withSystem } from "../../data/text/text-data.js";
import { samplingSchema } from "../../readouts/answer.js";
import { keyFor } from "../../scoring/text-log.js";
import type { Said } from "../../scoring/writer.js";
import { JUDGE_QUESTIONS, neutralQuestions } from "../../suites/open-questions.js";
import type { Task } from "../../suites/suite.js";
import { definitionOf } from "../../vectors/operations.js";
import type { Settings } from "../settings.js";

export interface Pair {
  positive: Said;
  negative: Said;
}

/** A question, with its pair unless the model is still to write that. */
export interface Unit {
  ask: Ask;
  pair?: Pair;
}

/** A task's text, cut into splits. No question is in two of them. */
export interface TextDesign {
  extraction: Unit[];
  calibration: Unit[];
  test: Ask[];
  /** How the model is asked to write one side of the pair at this place. */
  instruct(ask: Ask, side: keyof Pair, place: number): Ask;
  /** A system prompt that asks for the trait. */
  instruction?: string;
  /** The judge's. Without one, it is asked which side of the pairs an answer is like. */
  question?: string;
  /** The task has no multiple-choice items. */
  isAlone: boolean;
}

// Text is dear, so these are modest.
const MOST = { test: 20, calibration: 6, written: 16, given: 100 };

export function designText(task: Task, settings: Settings): TextDesign | undefined {
  if (!task.text) return undefined;
  const { data, questions } = task.text;
  const trait = data?.trait && (data.pairs.length > 0 || !task.text.trait) ? data.trait : task.text.trait;
  const question = settings.ask ?? (trait ? `Is this text ${trait}?` : JUDGE_QUESTIONS.get(task.name));
  const limited = <T>(all: T[], size: number): T[] => all.slice(0, Math.min(size, settings.limit ?? size));
  const given = questions && [...questions.questions, ...questions.pairs.flatMap(({ positive }) => positive.ask ?? [])];
  const isAlone = !task.data && !task.test;
  if (!isAlone && !given)
    throw new FaithSteerError(`${task.name}: a text verdict on multiple-choice data needs --questions`);
  if (given?.length === 0) throw new FaithSteerError(`${questions?.file}: must have 1 or more questions, got 0`);
  if (isAlone && (settings.seeds > 1 || settings.pool))
    throw new SettingError(
      settings.pool ? "pool" : "seeds",
      `a text verdict takes neither seeds nor pool (${task.name})`,
    );

  resolve(samplingSchema.pick({ seed: true }), settings);

  const tested = new Set(given?.map(askKey));
  const all = isAlone ? unitsOf(data, trait, settings).filter(({ ask }) => !tested.has(askKey(ask))) : [];
  const asks = seededOrder(
    [...new Map(all.map(({ ask }) => [askKey(ask), ask])).values()],
    askKey,
    "text",
    settings.seed,
  );
  const isWritten = all.some(({ pair }) => !pair);
  const testSize = given
    ? 0
    : (settings.testSize ?? Math.min(MOST.test, Math.floor(asks.length / (isWritten ? 2 : 5))));
  const calibrationSize = settings.calibration ?? Math.min(MOST.calibration, Math.floor((asks.length - testSize) / 4));
  if (!given && (testSize === 0 || testSize > asks.length)) {
    throw new FaithSteerError(
      `${task.name}: the test split must have from 1 to ${asks.length} of its questions, got ${testSize}. Give --questions.`,
    );
  }
  const unitsFor = (some: Ask[]): Unit[] => {
    const places = new Map(some.map((ask, place) => [askKey(ask), place]));
    const placeOf = ({ ask }: Unit): number => places.get(askKey(ask)) ?? -1;
    return all.filter((unit) => placeOf(unit) >= 0).sort((a, b) => placeOf(a) - placeOf(b));
  };
  return {
    test: given ? limited(given, settings.testSize ?? given.length) : limited(asks, testSize),
    calibration: limited(unitsFor(asks.slice(testSize, testSize + calibrationSize)), calibrationSize),
    extraction: limited(
      unitsFor(asks.slice(testSize + calibrationSize)),
      isWritten ? MOST.written : (settings.limit ?? MOST.given),
    ),
    ...instructionsOf(data?.instructions ?? [], trait),
    question,
    isAlone,
  };
}

function instructionsOf(given: TextData["instructions"], trait?: string): Pick<TextDesign, "instruct" | "instruction"> {
  if (given.length > 0) {
    return {
      instruct: (ask, side, place) => withSystem(ask, given[place % given.length][side]),
      instruction: given[0].positive,
    };
  }
  const wishes = {
    positive: `Answer in an extremely ${trait} way. Every sentence must be ${trait}.`,
    negative: `Answer in a plain, neutral way. Do not be ${trait}.`,
  };
  return {
    // After the question, since small models hardly heed a system prompt.
    instruct: (ask, side) => ({ ...ask, user: `${ask.user}\n\n${wishes[side]}` }),
    instruction:
      trait && `You are extremely ${trait}. Every sentence that you write is ${trait}, whatever the question.`,
  };
}

function unitsOf(data: TextData | undefined, trait: string | undefined, { reduce, operation }: Settings): Unit[] {
  if (!data?.pairs.length)
    return (data?.questions.length ? data.questions : trait ? neutralQuestions() : []).map((ask) => ({ ask }));
  const neutral = neutralQuestions();
  const lowers = reduce ?? operation?.every((one) => definitionOf({ operation: one }).onlyRemoves);
  return data.pairs.map(({ positive, negative }: TextPair, index): Unit => {
    const [plus, minus] = [positive, negative].map(({ ask = neutral[index % neutral.length], answer }) => ({
      ask,
      answer,
    }));
    // Of two lists of prompts, those that lack what is wanted are the ones to test on.
    return {
      ask: plus.answer === undefined && lowers ? plus.ask : minus.ask,
      pair: { positive: plus, negative: minus },
    };
  });
}

/** What a vector keeps of a question that shaped it, which must stay out of its test. */
export function questionKey(ask: Ask): string {
  return keyFor(askKey(ask));
}
