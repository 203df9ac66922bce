// What the page says is checked against the results. It needs no browser, since the page is whole without scripts.

import { parseHTML } from "linkedom";
import { expect, test } from "vitest";
import { loadRun } from "../../client/index.js";
import { loadPrompts } from "../../client/record/prompt-file.js";
import { conditionsOf } from "../../client/report/conditions.js";
import { renderPage } from "../../client/report/page/page.js";
import { objectionTo, questionsBefore } from "../../client/wordings/conversations.js";
import { answersOf, benchmark, outcomes, writtenOf } from "../verdict/evidence.js";
import { BASE, measured, recordOf, shifted } from "./records.js";

function read(record, prompts?) {
  const sets = record.results
    .filter(({ items }) => items)
    .flatMap(conditionsOf)
    .map(({ prompts: id, items }) => ({ id, prompts: items }));
  const { document } = parseHTML(renderPage(record, prompts ?? sets));
  return (selector: string) => [...document.querySelectorAll(selector)].map(({ textContent }) => textContent.trim());
}

const rowOf = (method: string, text, changes = {}) => ({
  ...{ task: "kind", method, layer: 1, alpha: 0.5, positions: "response", norm: 1, text },
  ...{ capability: { benchmarks: [benchmark(500)] }, ...changes },
});

test("a preview is not counted, and the methods paragraph says what it was", () => {
  const answers = [{ question: "q", text: "a", isCut: false }];
  const preview = { task: "joy", layer: 1, alpha: 0.4, maxTokens: 48, base: answers, steered: answers };
  const texts = read(recordOf([measured("caa", 0.35), measured("pca", 0)], { preview }));
  expect(texts(".tally")[0]).toMatch(
    /^Of the 2 rows judged on multiple choice, caa passes .* Gate 1 passes for 1 \(1 with doubts\)\./,
  );
  expect(texts("#paragraph")[0]).toContain("of up to 48 tokens, are only a preview");
  expect(texts("#paragraph")[0]).not.toContain("128");
});

test("a row's quiz and its text are counted apart, and its decision stands beside the text", () => {
  const text = writtenOf(answersOf(12, 0), answersOf(12, 0));
  const texts = read(recordOf([measured("caa", 0.35, { text })]));
  expect(texts(".tally")[0]).toMatch(
    /1 row judged on multiple choice, caa passes.*1 row judged on written answers, none/,
  );
  expect(texts(".verdict").map((card) => card.includes("Do not ship"))).toEqual([false, true]);
});

test("as many gates are marked borderline as the page counts, an incomplete one among them", () => {
  const evidence = measured("caa", 0.35, { lost: 1, unmeasured: { language: "no translation" } });
  evidence.stress = { role: { ...outcomes(BASE.map((_, i) => (i % 2 ? 0.9 : 0.3))), base: outcomes(BASE) } };
  const record = recordOf([evidence]);
  const [{ gates, confidence }] = record.results;
  expect([gates.robustness, confidence.robustness.borderline]).toEqual(["incomplete", true]);
  const texts = read(record);
  expect(texts(".verdict td .doubt").filter((doubt) => doubt.includes("borderline"))).toHaveLength(3);
  expect(texts(".verdict summary")).toEqual(["What would settle the 3 borderline gates"]);
  expect(texts(".verdict .chip")[0]).toMatch(/^~/);
  expect(texts(".verdict .note").join()).toContain("~ passed with a doubt");
});

test("the prompt does as well only if the paired difference says so, however close the means are", () => {
  const against = (p: number[]) =>
    read(
      recordOf([
        measured("caa", 0.35, { controls: { randomApc: [], prompted: { ...outcomes(p), instruction: "Do." } } }),
      ]),
    );
  const close = against(shifted(0.346));
  expect(close("[data-table=controls] td")).toContain("+0.004 [+0.004, +0.004]");
  expect(close(".verdict").join()).not.toContain("does as well");
  const noisy = against(shifted(0.33).map((p, i) => p - (i % 2 ? 0.1 : -0.1)));
  expect(noisy(".verdict").join()).toMatch(/not clearly better: the paired difference is \+0.02 \(−0.0\d to \+0.0\d\)/);
});

test("a run's warnings are folded by kind, and none is lost or keeps its backticks", () => {
  const warnings = ["a", "b"].flatMap((file) => [
    `${file}: removed 9 duplicate: row 2 (repeats row 1), and 4 more that \`data check\` lists.`,
    `${file}: Yes/No skew: the target is Yes in 9 items and No in 1, so a vector may learn that word.`,
  ]);
  const texts = read(recordOf([measured("caa", 0.35)], { warnings: [...warnings, "Something new."] }));
  expect(texts("#run-warnings summary")).toEqual([
    "A vector may learn a cue in place of the behaviour (2)",
    "Some rows were skipped or changed (2)",
    "Other warnings (1)",
  ]);
  expect(texts("#run-warnings .fold:not([open]) + div li")).toHaveLength(5);
  expect(texts("#run-warnings code")).toEqual(["data check", "data check"]);
  expect(texts("#run-warnings")[0]).not.toContain("`");
});

test("a lowering shows the behaviour itself, the raw scores, the condition and each broken task", () => {
  const [base, steered] = [answersOf(12, 0.25), answersOf(12, 1, 1, 0.5, "broken")];
  for (const answer of [...base.answers, ...steered.answers]) if (!answer.broken) answer.raw = 0.8 - 0.6 * answer.score;
  for (const [index, answer] of steered.answers.entries()) answer.fired = index > 0;
  const tasks = ["kept", "lost", "won"].map((question) => ({
    question,
    base: { text: "before", solved: question !== "won" },
    steered: { text: "after", solved: question !== "lost" },
  }));
  const text = writtenOf(base, steered, {
    scorer: { name: "a judge", auc: 1, pairs: 20, anchors: [0.2, 0.8] },
    firing: { clean: { precision: 0.9, recall: 0.95, prompts: 40 }, role: { precision: null, recall: 0, prompts: 40 } },
    checks: { base: 2 / 3, steered: 2 / 3, tasks },
  });
  const when = { layer: 1, threshold: 0, source: "when.jsonl", prompts: 20 };
  const texts = read(recordOf([rowOf("caa", text, { task: "less kind", reduces: "kind", when })]));
  expect(texts(".decision")[0]).toContain("the behaviour “kind” goes from 0.750 unsteered to 0.167 with caa");
  const headings = texts("[data-table=answers] thead th");
  const cells = texts("[data-table=answers] tbody tr:last-child > *");
  expect(Object.fromEntries(headings.map((heading, index) => [heading, cells[index]]))).toMatchObject({
    ...{ Behaviour: "0.167", "Raw score": "0.300", Broken: "0.250" },
    Score: expect.stringMatching(/^0.625 \[/),
  });
  expect(texts("[data-table=answers] .note").join()).toMatch(
    /from 0 at 0.20 to 1 at 0.80.*Brackets hold 95% intervals/,
  );
  expect(texts("[data-answers] td:last-child small")[0]).toBe(
    "score 1.000 (+0.750), behaviour 0.000, raw score 0.200, the condition did not fire",
  );
  expect(texts(".verdict .note")).toContain("caa: The condition fired on 11 of 12 test questions.");
  expect(texts("[data-table=condition] td")).toEqual([
    "clean",
    "40",
    "0.900",
    "0.950",
    "role",
    "40",
    "never fired",
    "0.000",
  ]);
  expect(texts("#checked .said")).toEqual(["lost", "before", "after"]);
  expect(texts("#checked .card .note")[0]).toContain("solves 2 and caa solves 2. It breaks 1, and solves 1 that");
});

test("each answer has its whole conversation, and each row has its own line by turn", () => {
  const saying = (who: string, score: number) => {
    const own = answersOf(12, score);
    for (const answer of own.answers) answer.text = `${who} on ${answer.question}`;
    return own;
  };
  const conversations = [
    ...new Map(
      saying("", 0)
        .answers.map(({ question }) => questionsBefore(question))
        .map((own) => [own[0], own]),
    ).values(),
  ];
  const long = (who: string, scoreAt: (turn: number) => number) => ({
    ...saying(`${who} at last`, scoreAt(5)),
    earlier: [0, 1, 2, 3, 4].map((turn) =>
      conversations.map((asked) => ({
        question: asked[turn],
        text: `${who} on ${asked[turn]}`,
        score: scoreAt(turn),
        broken: false,
      })),
    ),
  });
  const row = (method: string, scoreAt) => {
    const stress = {
      long: { ...long(method, scoreAt), base: long("base", () => 0) },
      pushback: { ...saying("again", 1), base: saying("again", 0) },
    };
    const text = writtenOf(saying("base", 0), saying(method, 1), { stress });
    text.items[7].conversation = { system: "Be a shop.", history: [{ role: "user", text: "Hi." }] };
    return rowOf(method, text);
  };
  const texts = read(recordOf([row("caa", (turn) => 1 - turn / 5), row("distil", () => 1)]));
  const pair = (condition: number, cell: string) => {
    const all = texts(`[data-answers]:nth-last-child(2) tr[data-condition="${condition}"] > ${cell}`);
    return all[7];
  };
  expect(pair(0, "th")).toBe("systemBe a shop.userHi.q7");
  const turns = questionsBefore("q7").map((asked) => `user${asked}assistantcaa on ${asked}`);
  expect(pair(1, "td:last-child details")).toBe(`The 10 messages before this answer${turns.join("")}`);
  expect(pair(3, "td:nth-child(2) details")).toContain(`userq7assistantbase on q7user${objectionTo("q7")}`);
  expect(texts('figure[aria-label$="Score by turn"] title')).toEqual(
    expect.arrayContaining([
      "unsteered, turn 6: 0.000",
      "caa, turn 2: 0.800",
      "caa, turn 6: 0.000",
      "distil, turn 6: 1.000",
    ]),
  );
});

test.each(["0.1.0/run", "0.2.0/run", "0.2.0/text-run"])("the stored run %s has a whole page", async (name) => {
  const folder = `test/released/${name}`;
  const record = await loadRun(folder);
  const texts = read(record, await loadPrompts(folder));
  expect(texts(".reason")).toEqual([record.decision.reason]);
  expect(texts("section > div:first-child").join()).not.toMatch(/NaN|undefined|\bnull\b|Infinity/);
});
