import { FaithSteerError, SettingError } from "../../base/errors.js";
import { countTargets, cutItems, drawItems } from "../../data/draw.js";
import type { Item } from "../../data/item.js";
import { canSwap } from "../../data/item.js";
import { swapItem } from "../../data/order-options.js";
import { unorderedKey } from "../../data/repeats.js";
import type { Settings } from "../../settings/settings.js";
import type { Benchmark, Task } from "../../suites/suite.js";

export interface QuizSplits {
  extraction: Item[];
  calibration: Item[];
  test: Item[];
  /** Rows of the data file that are left out because the test file has them too. */
  alsoInTest: Item[];
  /** The largest test size that leaves half of the data file to make a vector from. */
  mostTestItems: number;
  /** Each extraction pair is there again with its options swapped, as far as its meaning allows. */
  isBalanced: boolean;
}

const MOST_TEST_ITEMS = 200;
const MOST_CALIBRATION_ITEMS = 50;
const SKEWED_SHARE = 0.1;

/** The test split follows the settings' seed alone, so that every repeat is judged on the same items. */
export function splitTask(task: Task, settings: Settings, seed: number = settings.seed): QuizSplits {
  const given = task.test?.items ?? [];
  const givenKeys = new Set(given.map(unorderedKey));
  const data = task.data?.items ?? [];
  const alsoInTest = data.filter((item) => givenKeys.has(unorderedKey(item)));
  const pool = data.filter((item) => !givenKeys.has(unorderedKey(item)));
  const cut = (field: string, items: Item[], count: number, cutSeed: number, had = 0): ReturnType<typeof cutItems> => {
    if (count > items.length) {
      throw new SettingError(
        field,
        `must be at most ${had + items.length}, all that ${task.name} has, got ${had + count}`,
      );
    }
    return cutItems(items, count, field, cutSeed);
  };

  const usualSize = task.test
    ? given.length
    : (task.testSize ?? Math.min(MOST_TEST_ITEMS, Math.floor(pool.length / 5)));
  const testSize = settings.testSize ?? usualSize;
  const forTest = cut("testSize", pool, Math.max(0, testSize - given.length), settings.seed, given.length);
  const test = [...drawItems(given, testSize, "test", settings.seed), ...forTest.cut];
  if (test.length === 0) {
    throw new FaithSteerError(
      `${task.data?.file ?? task.name}: no test split can be cut from ${pool.length} usable items. ` +
        "It takes 5 or more, with different stems, or a --test file.",
    );
  }
  const calibrationSize = settings.calibration ?? Math.min(MOST_CALIBRATION_ITEMS, Math.floor(forTest.rest.length / 5));
  const { cut: calibration, rest } = cut("calibration", forTest.rest, calibrationSize, seed);

  const limited = (items: Item[], limitSeed: number): Item[] =>
    drawItems(items, settings.limit ?? items.length, "limit", limitSeed);
  const pairs = limited(rest, seed);
  const isBalanced = settings.balance ?? isSkewed(pairs);
  return {
    isBalanced,
    extraction: isBalanced ? [...pairs, ...pairs.filter(canSwap).map(swapItem)] : pairs,
    calibration: limited(calibration, seed),
    test: limited(test, settings.seed),
    alsoInTest,
    mostTestItems: Math.max(test.length, given.length + Math.floor(pool.length / 2)),
  };
}

/** A letter is in the mean difference as often as it is a target, less how often it is a contrast. */
export function isSkewed(pairs: Item[]): boolean {
  const surplus = [...countTargets(pairs)].map(
    ([letter, count]) => count - pairs.filter(({ contrast }) => contrast === letter).length,
  );
  return Math.max(...surplus) > Math.max(1, SKEWED_SHARE * pairs.length);
}

/** The benchmark with only the items that are scored, shared evenly between its parts. */
export function sampleBenchmark(benchmark: Benchmark, { capabilitySize, limit, seed }: Settings): Benchmark {
  const size = Math.ceil(Math.min(capabilitySize, limit ?? Infinity) / benchmark.parts.length);
  const parts = benchmark.parts.map((part) => ({ ...part, items: drawItems(part.items, size, "capability", seed) }));
  return { ...benchmark, parts };
}
