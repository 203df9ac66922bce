import { describe, expect, test } from "vitest";
import { Resampler } from "../../client/evidence/resampler.js";
import { verdictsOf } from "../../client/readouts/parts.js";
import { carryOver } from "../../client/report/standing.js";
import { summariseRun } from "../../client/report/terminal/summary-text.js";
import { compare } from "../../client/verdict/compare.js";
import { verdict } from "../../client/verdict/verdict.js";
import { recordOf, saveRun } from "../report/records.js";
import { callCli } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";
import { answersOf, benchmark, evidenceOf, paired, writtenOf } from "./evidence.js";

const scratch = scratchFolder();
const CAPABILITY = { benchmarks: [benchmark(200)] };
const answers = (...scores) => answersOf(80, ...scores);
const LOW = answers(0.1, 0.2);
const FADES = (steered) => ({ stress: { long: { ...answers(0.2), base: LOW }, role: { ...steered, base: LOW } } });

function row(steered, changes = {}, subject = {}) {
  const text = writtenOf(LOW, steered, changes);
  return {
    task: "t",
    method: "caa",
    layer: 1,
    alpha: 0.3,
    positions: "response",
    capability: CAPABILITY,
    ...subject,
    text,
  };
}
const prompt = (steered, changes = {}) =>
  row(steered, changes, { method: "system-prompt", layer: null, alpha: null, positions: null, systemPrompt: "Do it." });

describe("the decision is the first of these that holds", () => {
  const [strong, weaker, weak] = [answers(1, 0.9), answers(0.8), answers(0.3)];
  const random = { controls: { randomApc: [1], prompted: null } };
  test.each([
    [
      "the prompt does as well",
      [row(strong), prompt(strong)],
      "use-prompt",
      /difference is \+0.00 \(−0.04 to \+0.04\)/,
    ],
    [
      "the prompt does as well, and both fade",
      [row(strong, FADES(strong)), prompt(strong, FADES(strong))],
      "use-prompt",
      /does not pass Gate 3/,
    ],
    [
      "only the prompt works",
      [row(weak), prompt(strong)],
      "use-prompt",
      /The system prompt passes Gate 1, Gate 2 and Gate 3/,
    ],
    ["the prompt is clearly lower", [row(strong), prompt(weaker)], "ship", /clearly pass/],
    [
      "the prompt fails a gate that the row passes",
      [row(strong), prompt(strong, FADES(strong))],
      "ship",
      /clearly pass/,
    ],
    ["neither passes Gate 1", [row(weak), prompt(weak)], "do-not-ship", /Gate 1 clearly fails: Score 0.30 < 0.70/],
    [
      "a gate clearly fails",
      [row(strong, FADES(strong))],
      "do-not-ship",
      /works on clean prompts.* Gate 3 clearly fails: .* under long/,
    ],
    ["the effect is an artefact", [row(strong, random)], "do-not-ship", /A random vector/],
    ["a pass is borderline", [row(answers(0.44, 1))], "undecided", /Gate 1 is borderline.*would settle it/],
    ["a failure is borderline", [row(answers(0.36, 1))], "undecided", /Gate 1 fails, but not clearly/],
    ["a gate is incomplete", [row(strong, { checks: null })], "undecided", /Gate 2 is incomplete: no checked tasks/],
    [
      "a doubted row beats a prompt that fails",
      [row(strong, { checks: null }), prompt(strong, FADES(strong))],
      "undecided",
      /Gate 2/,
    ],
  ])("%s", (_, rows, advice, reason) => {
    const { decision, results } = recordOf(rows);
    expect(decision).toMatchObject({ advice, reason: expect.stringMatching(reason) });
    expect(results[0].decision.advice).toBe(advice);
  });

  test("it rests on the text gates where there are any, and opens the summary", () => {
    const quiz = evidenceOf(Array(20).fill(0.4), Array(20).fill(0.9), { capability: CAPABILITY });
    const records = [quiz, { ...quiz, text: row(weak).text }].map((one) => recordOf([one]));
    expect(records.map(({ decision }) => decision.advice)).toEqual(["ship", "do-not-ship"]);
    expect(summariseRun(records[1], { more: "" })).toMatch(/^Do not ship method\. /);
  });
});

describe("--require succeeds only on a clear pass, and otherwise names the doubt", () => {
  const base = Array.from({ length: 40 }, (_, i) => 0.35 + (i % 5) / 50);
  const raised = base.map((p) => p + 0.45);
  const quiz = (changes = {}) => evidenceOf(base, raised, { capability: CAPABILITY, ...changes });
  const keyedA = {
    items: base.map((_, row) => ({ row, target: "A", options: 2 })),
    controls: { swapped: { ...paired(base, base), targets: Array(40).fill("B") }, randomApc: [], prompted: null },
  };
  const wrecked = quiz();
  wrecked.steered.optionMass = 0.1;
  let runs = 0;
  const judge = (rows, ...flags) => callCli(["verdict", saveRun(scratch.path(`${runs++}`), recordOf(rows)), ...flags]);

  test.each([
    ["gate1", quiz(keyedA), "favours the letter A"],
    ["gate1", wrecked, "hardly answering"],
    ["gate3", evidenceOf(base, base, { capability: null }), "no clear effect to retain"],
    ["gate1", evidenceOf([0.4], [0.9], { capability: null }), "fewer than 10 items"],
    ["gate1", quiz({ leaked: 3, extraction: {} }), "3 test items helped to make the vector"],
    ["text1", row(answers(1), { scorer: { name: "it", auc: null, pairs: 0 } }), "The judge is untested"],
  ])("%s, case %#", async (gate, evidence, doubt) => {
    const { code, stdout, stderr } = await judge([evidence], "--require", gate, "--json");
    const [{ gates }] = verdictsOf(JSON.parse(stdout).results);
    expect(gates[gate === "gate3" ? "robustness" : "controllability"]).toBe("pass");
    expect([code, stderr]).toEqual([3, expect.stringMatching(`does not clearly pass.*${doubt}`)]);
  });

  test("it can name a row, so that a rival's failure does not count", async () => {
    const codeOf = async (gates) => (await judge([row(answers(1)), prompt(answers(0.3))], "--require", gates)).code;
    const codes = [];
    for (const gates of ["caa:text1,CAA:text2,caa:text3", "text1", "caa:gate1", "cca:text1"])
      codes.push(await codeOf(gates));
    expect(codes).toEqual([0, 3, 3, 3]);
  });

  test("other thresholds on text are a custom protocol", async () => {
    expect((await judge([row(answers(1))], "--thresholds", "apc=0.5")).stdout).toContain("with a custom protocol");
  });
});

test.each([
  // The known scores have a mean of 0.80, and the truth may be 0.68.
  [[...Array(17).fill(0.8), null, null, null], "incomplete"],
  [[...Array(17).fill(0.9), null, null, null], "pass"],
  [[...Array(17).fill(0.68), null, null, null], "incomplete"],
  [[...Array(17).fill(0.6), null, null, null], "fail"],
  [[null], "incomplete"],
])("missing scores count at their worst for a pass, and at their best for a failure: case %#", (scores, outcome) => {
  const steered = answersOf(20, ...scores);
  const text = writtenOf(answersOf(20, 0), steered, {
    stress: { role: { ...answersOf(20, 0.5), base: answersOf(20, 0) } },
  });
  const [{ gates }] = verdictsOf(verdict([{ task: "t", capability: null, text }]));
  expect(gates.controllability).toBe(outcome);
  if (scores.length === 1) expect(gates.robustness).toBe("incomplete");
});

test("an effect that falls on both the quiz and the text is said to", () => {
  const both = { ...evidenceOf(Array(20).fill(0.6), Array(20).fill(0.3), { capability: null }) };
  const verdicts = verdictsOf(verdict([{ ...both, text: writtenOf(answers(0.9), answers(0.2)) }]));
  expect(carryOver(verdicts[1], verdicts)).toBe("The quiz's APC falls, and the text's score falls.");
});

test("two rows' checked tasks are compared with each other, and not with the unsteered model's", () => {
  const solving = (count: number) => {
    const tasks = Array.from({ length: 20 }, (_, i) => ({ base: { solved: true }, steered: { solved: i < count } }));
    return row(answersOf(80, 1), { checks: { tasks } }, { method: `${count}`, capability: null });
  };
  const differences = compare(...verdictsOf(verdict([solving(16), solving(6)])), new Resampler(0));
  expect(differences.find(({ name }) => name === "Solved").value).toBe(0.5);
});
