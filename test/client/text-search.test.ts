// `explore`, `distil` and `--when` on text, against a scripted server in which each case is planted.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { range } from "../../client/base/numbers.js";
import { unique } from "../../client/base/records.js";
import { readConditionData } from "../../client/data/conditions.js";
import { explore } from "../../client/index.js";
import { summariseRun } from "../../client/report/terminal/summary-text.js";
import { datasetOf, itemOf } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { reply, scriptedServer } from "../support/scripted-server.js";
import { leastBudget, plantedVector, questionsOf, textStudies } from "../support/text-study.js";

const scratch = scratchFolder();
const server = scriptedServer();
const study = textStudies(server, scratch, { layer: undefined, maxTokens: 16 });
const LOOP = "Yes! Yes! Yes! Yes! Yes! Yes! Yes! Yes! Yes!";

describe("explore", () => {
  const search = (options = {}) => study({}, { pairs: 100 }, (own) => explore(own, options));
  /** Each answer says its own score. */
  function searchGraded(scoreOf, options = {}) {
    server.script = (asked) => `${reply(asked.question, false)} Score ${Math.min(1, scoreOf(asked))}`;
    const scorer = ({ text }) => Number(/Score (.*)/.exec(text)?.[1] ?? text.includes("!"));
    return study({ rule: undefined }, { pairs: 100, scorer }, (own) => explore(own, options));
  }

  test("drops the losers early, counts broken answers, and runs only its choice on the test questions", async () => {
    server.script = ({ push, layer }) => (push > 0.5 ? LOOP : push > 0.4 && layer === 8);
    const record = await search();
    const [{ points, pick }] = record.explorations;
    expect(points[pick]).toMatchObject({ layer: 8, alpha: 0.45, apc: 1, items: 24 });
    expect(points.filter(({ alpha }) => alpha === 0.6)).toContainEqual(
      expect.objectContaining({ broken: 1, isWrecked: true }),
    );
    expect(points.filter(({ items }) => items === 4).length).toBeGreaterThan(points.length / 2);
    const tested = server.asked.filter(({ question, push }) => question.startsWith("Question") && push !== 0);
    expect([tested.length, unique(tested.map(({ layer, push }) => `${layer} ${push}`)).length]).toEqual([12, 1]);

    const summary = summariseRun(record, { more: "" }).replace(/\s+/g, " ");
    expect(summary).toMatch(/1 pass Gate 1.* did not measure .*Gate 3 in full/);
    expect(summary).not.toMatch(/pass Gate 3|all three/);
    expect(readFileSync(`${record.out}/report.html`, "utf8")).toContain("Effect (ΔScore) against cost");
  });

  test.each([
    ["strengths", ({ push }) => push * 0.8, ({ alpha }) => alpha > 0.8],
    ["layers", ({ push, layer }) => (Math.abs(push - 0.3) < 0.01 ? layer / 14 : 0), ({ layer }) => layer === 11],
  ])("looks past the edge of its %s", async (_, scoreOf, isBeyond) => {
    const [{ points, pick }] = (await searchGraded(scoreOf)).explorations;
    expect(points[pick]).toSatisfy(isBeyond);
  });

  test("leaves the stressors out, and says so, only if the budget has no room for them", async () => {
    const least = await leastBudget((budget) => search({ budget }));
    const within = (budget: number) =>
      study({ stressors: ["role"] }, { pairs: 100 }, (own) => explore(own, { budget }));
    const [tight, ample] = [(await within(least)).text, (await within(100 * least)).text];
    expect([tight.stress, tight.unmeasured.role]).toEqual([{}, "the budget has no room"]);
    expect(Object.keys(ample.stress)).toEqual(["role"]);
  });

  test.each([
    ["all of its budget if the verdict's sizes are fixed", { testSize: 20 }, 8],
    ["only part of its budget if the verdict can draw more questions", {}, 4],
    ["only part of its budget if the prompting control may need a row", { testSize: 20, controls: "all" }, 4],
  ])("uses %s", async (_, settings, items) => {
    const within = (budget: number) =>
      study(settings, { pairs: 100, questions: 100 }, (own) => explore(own, { budget }));
    const least = await leastBudget(within);
    // The second round is estimated at about 1,800 tokens.
    expect((await within(least + 2000)).explorations[0].items).toBe(items);
  });

  test("measures less under a budget, and says when its choice is at an edge", async () => {
    const least = await leastBudget((budget) => search({ budget }));
    expect(server.asked).toEqual([]);
    const record = await searchGraded(({ push }) => push, { budget: least });
    const [{ points, edge }] = record.explorations;
    expect([unique(points.map(({ items }) => items)), edge]).toEqual([[4], "strength"]);
    expect(record.decodedTokens).toBeLessThanOrEqual(least);
  });
});

test("distil says how many answers it leaves out of its fit, under either instruction", async () => {
  const warningsIf = async (isBroken) => {
    let first: string;
    server.script = ({ user, question, push }) => {
      if (!user.includes("Answer in")) return push > 0;
      first ??= question;
      const isWanted = user.includes("extremely");
      return question === first && isBroken(isWanted) ? LOOP : isWanted;
    };
    const { warnings } = await study({ methods: ["distil"], alpha: 1, limit: 6 }, { pairs: 0, trait: "loud" });
    return warnings.filter((warning) => warning.includes("distil"));
  };
  expect(await warningsIf(() => false)).toEqual([]);
  expect(await warningsIf((isWanted) => !isWanted)).toEqual([expect.stringContaining(": 1 of 30 answers")]);
  expect(await warningsIf((isWanted) => isWanted)).toEqual([expect.stringContaining(": 2 of 30 answers")]);
});

describe("a condition", () => {
  const vectors = [plantedVector(0.3)];

  test("is fitted from a phrase on prompts that the model writes, and judged on others of them", async () => {
    server.script = ({ user, seed, push }) =>
      user.startsWith("Write")
        ? `About ${user.includes("subject: refunds") ? "a refund" : "the weather"}, number ${seed}?`
        : push > 0;
    const { text, results } = await study({}, { vectors, when: "refunds", trait: "loud", pairs: 0, questions: 0 });
    expect(text.firing.clean).toMatchObject({ precision: 1, recall: 1 });
    expect(questionsOf(text.steered).filter((question) => !question.includes("refund"))).toEqual([]);
    expect([text.steered.score, results[0].when.source]).toEqual([1, 'model-written prompts on "refunds"']);
  });

  test("that leaves no question to test is an error, and leaves no work running", async () => {
    const rows = range(12).map((n) => ({ prompt: `A ${n % 2 ? "refund" : "song"} ${n}?`, steer: n % 2 === 1 }));
    const when = await readConditionData(scratch.writeLines("when.jsonl", rows));
    const benchmarks = [{ name: "quiz", parts: [datasetOf([itemOf(0, 0)])] }];
    await expect(study({}, { vectors, when, benchmarks, questions: [rows[0]] })).rejects.toThrow(
      "leaves no test question",
    );
  });
});
