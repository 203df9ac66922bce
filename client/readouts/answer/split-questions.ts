import { FaithSteerError, SettingError } from "../../base/errors.js";
import { groupBy } from "../../base/records.js";
import { seededOrder } from "../../base/seeded.js";
import type { Ask, TextData } from "../../data/text/text-data.js";
import { askKey } from "../../data/text/text-data.js";
import { keyFor } from "../../scoring/log.js";
import type { Settings } from "../../settings/settings.js";
import { neutralQuestions } from "../../suites/open-questions.js";
import type { Task } from "../../suites/suite.js";
import { definitionOf } from "../../vectors/operations.js";
import type { Item } from "../../wordings/wording.js";

/** A question with an answer. Without an answer, the prompt's last token is what is read. */
export interface Said {
  item: Item;
  answer?: string;
}

export interface Pair {
  positive: Said;
  negative: Said;
}

/** A question, with its pair unless the model is still to write that. */
export interface Unit {
  item: Item;
  pair?: Pair;
}

/** No question is in two of these, but that `probes` may be calibration questions. */
export interface QuestionSplits {
  extraction: Unit[];
  /** The pairs on which the layer is searched. */
  probes: Unit[];
  calibration: Item[];
  /** Where `calibration` was cut from the user's questions, this still has them, in case no row needs calibrating. */
  test: Item[];
  /** The pairs or questions of the data file that are left out because they are test questions too. */
  alsoInTest: Item[];
  /** How many questions the test split could have. */
  mostTestItems: number;
}

// Generation is slow, so text runs use smaller defaults than quizzes do.
export const MOST_QUESTIONS = { test: 160, calibration: 24, probes: 6, written: 20, given: 100 };
const MOST_AT_ONCE = 50;
// Only these of the stock questions ever shape a vector, so the others can test a vector from any seed.
const STOCK_FOR_FITTING = 108;
const ENOUGH_TO_FIT_ON = 120;

export function questionKeys(ask: Ask): string[] {
  return [
    keyFor(
      askKey(ask)
        .toLowerCase()
        .replace(/(\s|\\n)+/g, ""),
    ),
    keyFor(askKey(ask)),
  ];
}

/** A few questions are all asked, in their order. Of many, a seeded draw is asked, and more while a gate is borderline. */
export function drawsInTurn({ testSize, limit = Infinity }: Settings, available: number): boolean {
  return testSize === undefined && Math.min(limit, available) > MOST_AT_ONCE;
}

/** The test questions follow the settings' seed alone, so that every repeat is judged on the same ones. */
export function splitQuestions(task: Task, settings: Settings, seed: number): QuestionSplits {
  const { data, questions, trait } = task.text as NonNullable<Task["text"]>;
  const { limit = Infinity } = settings;
  const asked = questions
    ? [...questions.questions, ...questions.pairs.flatMap(({ positive }) => positive.ask ?? [])]
    : [];
  if (questions && asked.length === 0)
    throw new FaithSteerError(`${questions.file}: must have 1 or more questions, got 0`);
  const given = questions ? itemsOf(questions, asked) : data?.splits ? itemsOf(data, data.questions) : [];
  const tested = new Set(given.map(keyOfItem));
  const stock = itemsOf({ file: "starter/questions.jsonl" }, neutralQuestions());
  const forFitting = stock.slice(0, STOCK_FOR_FITTING);
  const isStock = data?.pairs.length ? !data.pairs[0].negative.ask : fitQuestionsOf(data).length === 0;
  const isWritten = !data?.pairs.length;
  const hasNoSource = task.data !== undefined || task.test !== undefined || (!data && !trait && !task.instruction);
  const all = hasNoSource ? [] : unitsOf(data, forFitting, settings);
  let units = all.filter(({ item }) => !tested.has(keyOfItem(item)));

  let test = drawsInTurn(settings, given.length) ? shuffled(given, settings.seed).flat() : given;
  if (given.length === 0 && isStock) test = shuffled(stock.slice(STOCK_FOR_FITTING), settings.seed).flat();
  else if (given.length === 0) {
    const groups = shuffled(
      units.map(({ item }) => item),
      settings.seed,
    );
    const size = settings.testSize ?? Math.min(MOST_QUESTIONS.test, Math.floor(groups.length / (isWritten ? 2 : 5)));
    if (size === 0 || size > groups.length) {
      throw new FaithSteerError(
        `${task.name}: the test split must have from 1 to ${groups.length} of its questions, got ${size}. Give --questions.`,
      );
    }
    const cut = new Set(groups.slice(0, size).flat().map(groupOf));
    [test, units] = [groups.slice(0, size).flat(), units.filter(({ item }) => !cut.has(groupOf(item)))];
  }

  // Stock questions may be unlike the user's, so calibration takes some of theirs, and the pairs too if there are plenty.
  const theirs = isStock ? shuffled(given, settings.seed).reverse() : [];
  const ownCount = settings.calibration ?? Math.min(MOST_QUESTIONS.calibration, Math.floor(theirs.length / 3));
  if (theirs.length > 0 && ownCount >= theirs.length)
    throw new SettingError("calibration", `must be below ${theirs.length}, the number of questions, got ${ownCount}`);
  if (isWritten && units.length > 0 && theirs.length >= ENOUGH_TO_FIT_ON)
    units = theirs
      .slice(ownCount, ownCount + MOST_QUESTIONS.written + MOST_QUESTIONS.probes)
      .map(([item]) => ({ item }));

  const groups = seededOrder(
    groupBy(units, ({ item }) => [groupOf(item)]),
    ([{ item }]) => groupOf(item),
    "text",
    seed,
  );
  const mostHeld = theirs.length > 0 ? MOST_QUESTIONS.probes : MOST_QUESTIONS.calibration;
  const heldCount = Math.min(mostHeld, Math.floor(groups.length / 4));
  const held = groups.slice(0, theirs.length > 0 && ownCount > 0 ? heldCount : (settings.calibration ?? heldCount));
  const calibration = theirs.length > 0 ? theirs.slice(0, ownCount).flat() : held.map(([{ item }]) => item);
  const mostPairs = isWritten ? Math.min(limit, MOST_QUESTIONS.written) : (settings.limit ?? MOST_QUESTIONS.given);
  return {
    extraction: groups.slice(held.length).flat().slice(0, mostPairs),
    probes: held.flat().slice(0, Math.min(limit, MOST_QUESTIONS.probes)),
    calibration: calibration.slice(0, limit),
    test,
    alsoInTest: isStock ? [] : all.flatMap(({ item }) => (tested.has(keyOfItem(item)) ? item : [])),
    mostTestItems: test.length,
  };
}

const keyOfItem = (item: Item): string => questionKeys(item)[0];
export const groupOf = (item: Item): string => item.group ?? keyOfItem(item);

/** The distinct items in groups, such as the turns of one conversation, in a seeded order. */
function shuffled(items: Item[], seed: number): Item[][] {
  const distinct = groupBy(items, (item) => [keyOfItem(item)]).map(([first]) => first);
  return seededOrder(
    groupBy(distinct, (item) => [groupOf(item)]),
    ([item]) => groupOf(item),
    "text",
    seed,
  );
}

function itemsOf({ file }: { file: string }, asks: Ask[]): Item[] {
  return asks.map(({ source, ...ask }, index) => ({ ...ask, file, row: index + 1, ...source, labels: [] }));
}

/** A file with splits of its own holds its other questions out for the test. */
function fitQuestionsOf(data?: TextData): Ask[] {
  return data?.splits?.trainQuestions ?? data?.questions ?? [];
}

function unitsOf(data: TextData | undefined, stock: Item[], { reduce, operation }: Settings): Unit[] {
  if (!data?.pairs.length) {
    const own = fitQuestionsOf(data);
    return (data && own.length > 0 ? itemsOf(data, own) : stock).map((item) => ({ item }));
  }
  const lowers = reduce ?? operation?.every((one) => definitionOf({ operation: one }).onlyRemoves);
  return data.pairs.map((pair, index): Unit => {
    const [positive, negative] = [pair.positive, pair.negative].map(({ ask, answer }): Said => {
      const item = ask
        ? { ...itemsOf(data, [ask])[0], row: pair.source?.row ?? index + 1 }
        : stock[index % stock.length];
      return { item, answer };
    });
    // Of two lists of prompts, those that lack what is wanted are the ones to test on.
    return { item: (positive.answer === undefined && lowers ? positive : negative).item, pair: { positive, negative } };
  });
}
