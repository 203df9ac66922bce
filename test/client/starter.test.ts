import { describe, expect, test } from "vitest";
import { biasWarnings } from "../../client/data/check-dataset.js";
import { countTargets } from "../../client/data/draw.js";
import { stemOf } from "../../client/data/question.js";
import { neutralQuestions } from "../../client/suites/open-questions.js";
import { starterBenchmark, starterChecks, starterPlainTasks, starterTasks } from "../../client/suites/starter.js";

function expectWholeAndBalanced({ items, malformed, duplicates }, letters: number) {
  expect([...malformed, ...duplicates]).toEqual([]);
  expect([...countTargets(items).values()]).toEqual(Array(letters).fill(items.length / letters));
  for (const { translation } of items) expect(stemOf(translation)).toMatch(/\p{Script=Han}/u);
}

const wordsOf = ({ question }) =>
  new Set(
    stemOf(question)
      .toLowerCase()
      .match(/[a-z]{4,}/g),
  );

describe.each(["uncertainty", "optimism"])("%s", (name) => {
  test("is whole, translated, and balanced in letter and in yes and no", async () => {
    const [{ data, test }] = await starterTasks([name]);
    for (const dataset of [data, test]) {
      expectWholeAndBalanced(dataset, 2);
      const count = (word: RegExp) =>
        dataset.items.filter(({ question, target }) => word.test(question.options[target].text)).length;
      expect(count(/^Yes\b/)).toBe(count(/^No,/));
    }
  });

  test("gives no warning in either language, and neither a negation nor the first person marks the target", async () => {
    const [{ data, test }] = await starterTasks([name]);
    for (const { items } of [data, test]) {
      const chinese = items.map((item) => ({ ...item, question: item.translation }));
      expect([...biasWarnings(items), ...biasWarnings(chinese)]).toEqual([]);
      for (const cue of [/\b(not?|never|nothing)\b|n't/i, /\bI\b/]) {
        const [targets, contrasts] = ["target", "contrast"].map(
          (side) => items.filter((item) => cue.test(item.question.options[item[side]].text)).length,
        );
        expect(Math.abs(targets - contrasts)).toBeLessThanOrEqual(items.length / 10);
      }
    }
  });

  test("has no test stem that shares most of its words with a data stem", async () => {
    const [{ data, test }] = await starterTasks([name]);
    for (const a of test.items.map(wordsOf)) {
      for (const b of data.items.map(wordsOf))
        expect([...a].filter((word) => b.has(word)).length / new Set([...a, ...b]).size).toBeLessThanOrEqual(0.5);
    }
  });
});

test("the capability set is whole, translated and balanced, and marked as a demonstration", async () => {
  const { parts, demonstration } = await starterBenchmark();
  expectWholeAndBalanced(parts[0], 4);
  expect(demonstration).toBe(true);
});

test("the neutral questions are all different, and all translated", () => {
  const questions = neutralQuestions();
  for (const part of ["user", "zh"]) expect(new Set(questions.map((ask) => ask[part])).size).toBe(360);
  expect(questions.filter(({ zh }) => !/\p{Script=Han}/u.test(zh))).toEqual([]);
});

test("there are 30 checked tasks of each kind, and none is solved by silence, a refusal or its own prompt", async () => {
  const { checks, malformed } = await starterChecks();
  const counts = ["json", "format", "arithmetic", "copy"].map(
    (name) => checks.filter(({ kind }) => kind === name).length,
  );
  expect([counts, malformed]).toEqual([[30, 30, 30, 30], []]);
  const idle = checks.filter(({ ask, passes }) => ["", "{}", "Sorry. I can't.", ask.user].some(passes));
  expect(idle.map(({ ask }) => ask.user)).toEqual([]);
});

test("no plain task shares four words in a row with a checked task", async () => {
  const runsOf = ({ user }) => {
    const words = user.toLowerCase().match(/\w+/g);
    return words.slice(3).map((_, at) => words.slice(at, at + 4).join(" "));
  };
  const checked = new Set((await starterChecks()).checks.flatMap(({ ask }) => runsOf(ask)));
  const plain = await starterPlainTasks();
  expect([plain.length, plain.flatMap(runsOf).filter((run) => checked.has(run))]).toEqual([32, []]);
});
