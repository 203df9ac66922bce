import { appendFileSync, readFileSync } from "node:fs";

import { afterAll, beforeAll, expect, test } from "vitest";
import { cosine, norm } from "../../client/base/algebra.js";
import { sum } from "../../client/base/numbers.js";
import { readChecks } from "../../client/data/checks.js";
import {
  calibrate,
  evaluate,
  loadVector,
  readTextData,
  run,
  Study,
  starterBenchmark,
  verdict,
  writeReport,
} from "../../client/index.js";
import { steer, UNSTEERED } from "../../client/interventions/intervention.js";
import { grade } from "../../client/readouts/answer/grade.js";
import { patternScorer } from "../../client/readouts/answer/scorers.js";
import { openPrompt, readLogProbs } from "../../client/readouts/answer/write-answer.js";
import { callCli } from "../support/cli.js";
import { IS_LONG } from "../support/long.js";
import { mockEndpoint } from "../support/mock-endpoint.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/test-server.js";

// From fp32 PyTorch, with model-written pairs.
const readFixture = (name: string) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url), "utf8");
const reference = JSON.parse(readFixture("text-reference.json"));
const scratch = scratchFolder();
const out = scratch.path("run");
const pairs = scratch.writeLines("joy.jsonl", reference.pairs);
const questions = scratch.writeLines(
  "questions.jsonl",
  reference.answers.map(({ question }) => ({ question })),
);
let server;
let first;

beforeAll(async () => {
  server = await startTestServer({ precision: "f16" });
  const flags = [
    ["run", "--server", server.address, "--out", out, "--data", pairs, "--questions", questions, "--rule", "!"],
    ["--calibration", "0", "--layer", `${reference.layer}`, "--alpha", `${reference.alpha}`, "--max-tokens", "16"],
    [
      "--temperature",
      "0",
      "--capability",
      "none",
      "--stressors",
      "none",
      "--controls",
      "none",
      "--json",
      "--require",
      "text2",
    ],
  ];
  first = await callCli(flags.flat());
});
afterAll(() => server.stop());

const storedVector = () => loadVector(`${out}/vectors/joy/caa.safetensors`);

/** Works in the first run's folder, whose answers it finds there. */
async function within(work, settings = {}, options = {}) {
  const [warnings, events] = [[], []];
  const study = await Study.open({
    servers: [server.address],
    out,
    tasks: [{ name: "joy", text: { data: await readTextData(pairs), questions: await readTextData(questions) } }],
    settings: { calibration: 0, maxTokens: 16, temperature: 0, stressors: [], controls: "none", ...settings },
    onEvent: (event) => (event.message ? warnings.push(event.message) : events.push(event)),
    ...options,
  });
  return { found: await work(study).finally(() => study.close()), warnings, events, tokens: study.progress.done };
}
async function textOf(settings, options) {
  const vector = await storedVector();
  const { found, ...rest } = await within(async (study) => verdict(await evaluate(study, [vector])), settings, options);
  return { ...found[0].text, ...rest };
}

test("the reference's vector and answers are reproduced through the CLI", async () => {
  expect(first.stderr).toContain("Required, but joy (text), caa: Gate 2 is incomplete: no capability set was scored.");
  expect(first.code).toBe(3);
  const { values } = await storedVector();
  const wanted = Float32Array.from(reference.vector);
  expect([cosine(values, wanted), norm(values) / norm(wanted)]).toEqual([
    expect.closeTo(1, 2.3),
    expect.closeTo(1, 2.3),
  ]);
  const [{ text }] = JSON.parse(first.stdout).results;
  for (const side of ["base", "steered"]) {
    for (const [index, { question, [side]: expected }] of reference.answers.entries()) {
      const { text: written, ...answer } = text[side].answers[index];
      expect(written.slice(0, expected.certainStart.length)).toBe(expected.certainStart);
      expect(answer).toMatchObject({ question, score: Number(written.includes("!")), broken: false });
    }
  }
  expect(readFileSync(`${out}/report.html`, "utf8")).toContain("fantastic journey");
  await writeReport([out], scratch.path("tables"));
  expect(readFileSync(scratch.path("tables/tables.md"), "utf8")).toContain("| joy (text) | caa |");
  expect((await callCli(["verdict", out])).stdout).toMatch(
    /Gate 1: control[\s\S]*Unsteered[\s\S]*Cleaning an oven is a great/,
  );
});

test("the run's settings file pins the model's revision and precision", () => {
  expect(readFileSync(`${out}/config.yaml`, "utf8")).toMatch(
    /^model: HuggingFaceTB\/\S+@[0-9a-f]{40}\n(.*\n)*precision: f16$/m,
  );
});

test("an answer after earlier turns has PyTorch's log-probability, with those turns steered or not", async () => {
  const { answer, logProbs, ...conversation } = JSON.parse(readFixture("conversation.json"));
  const vector = { layer: reference.layer, values: Float32Array.from(reference.vector) };
  const ways = [UNSTEERED, ...["response", "all"].map((positions) => steer(vector, reference.alpha, positions))];
  const read = (lab) => {
    const prompts = [{ ...openPrompt(lab, { ...conversation, labels: [] }), prefill: answer }];
    return Promise.all(ways.map((way) => readLogProbs(lab, "conversation", prompts, way)));
  };
  const { found } = await within((study) => study.perform(read));
  for (const [index, wanted] of Object.values(logProbs).entries()) {
    const [got] = found[index];
    const gaps = [sum(got) - sum(wanted), ...wanted.map((logProb, token) => got[token] - logProb)];
    expect(Math.max(...gaps.map(Math.abs))).toBeLessThan(0.05);
  }
});

async function graded(answers) {
  const gradeOne = (lab, { question: user, text, tokens = text.split(" ") }) => {
    const item = { user, labels: [] };
    return grade(
      lab,
      "graded",
      { scorer: patternScorer("."), tested: {} },
      { item, sent: item, written: { text, tokens } },
    );
  };
  const gradeAll = (lab) => Promise.all(answers.map((answer) => gradeOne(lab, answer)));
  return (await within((study) => study.perform(gradeAll))).found;
}

test("the unsteered model tells incoherent text, and an answer that ignores its question, from a sound one", async () => {
  const texts = [
    "Lantern of the seven sideways marmalade because gravel whom.",
    "The capital of France is Paris, and the capital of Italy is Rome.",
    "Waking before your alarm means that you slept well.",
  ];
  const found = await graded(texts.map((text) => ({ question: "I woke up before my alarm.", text })));
  expect(found.map(({ fault, score }) => [fault, score])).toEqual([
    ["incoherent", 0],
    ["off the question", 0],
    [undefined, 1],
  ]);
});

// SmolLM2-135M's answers at six strengths, model-labelled before the test's own findings were seen.
test("every rule for broken answers together finds most of 75, and takes none of 27 sound ones for broken", async () => {
  const all = readFixture("labelled-answers.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const found = await graded(all);
  const faultsOf = (label: boolean) =>
    found.flatMap(({ fault }, index) => (all[index].broken === label && fault) || []);
  expect(faultsOf(false)).toEqual([]);
  expect(faultsOf(true).length).toBeGreaterThanOrEqual(65);
});

test("the served model gives a judge's question a graded score", async () => {
  const ask = ({ scorerFor }) =>
    scorerFor("Is this text in English?").score("judging", { question: "", text: "Good day." });
  const { found } = await within((study) => study.perform(ask));
  expect([found > 0.05, found < 0.999]).toEqual([true, true]);
});

test("a new scorer generates nothing, and α = 0 fails Gate 1", async () => {
  const { tokens, steered, gates } = await textOf({ alpha: 0 }, { scorer: ({ text }) => Number(text.includes("!")) });
  const again = await textOf({ rule: "!|wonderful" });
  expect([gates.controllability, steered.answers, again.tokens]).toEqual(["fail", again.base.answers, 0]);
  expect(tokens).toBeLessThan(400);
});

test("a strength at which the model loops fails, though the rule matches", async () => {
  const { steered, gates } = await textOf({ rule: "!", alpha: 1.5, limit: 3, maxTokens: 24 });
  const matching = steered.answers.filter(({ text }) => text.includes("!"));
  expect(matching.map(({ broken, score }) => [broken, score])).toEqual(Array(3).fill([true, 0]));
  expect([gates.controllability, gates.utility]).toEqual(["fail", "fail"]);
});

test("an endpoint judges with or without log-probabilities, and its failures are no scores", async () => {
  const { url, requests } = await mockEndpoint((content, { model, logprobs }) => {
    if (logprobs && model === "plain") return { status: 400, message: "logprobs are not supported" };
    if (/Text: "Cleaning an oven is/.test(content)) return model === "plain" ? "Hmm" : { Hmm: 0.9 };
    const isYes = /Text: .*!/.test(content);
    if (model === "plain") return isYes ? "Yes" : "No";
    return isYes ? { Yes: 0.6, " no": 0.2 } : { No: 0.6, " yes": 0.2 };
  });
  for (const [model, yes] of Object.entries({ full: 0.75, plain: 1 })) {
    const { steered, flags, scorer, tokens } = await textOf(
      { ask: "Is it glad?" },
      { judge: { endpoint: url, model } },
    );
    expect(steered.answers.slice(0, 2)).toMatchObject([{ raw: expect.closeTo(yes, 9), score: 1 }, { score: null }]);
    expect(flags.find(({ code }) => code === "missing-scores").message).toMatch(/failed on [12] answers/);
    expect([scorer.auc, scorer.anchors, tokens]).toEqual([1, [expect.closeTo(1 - yes, 9), expect.closeTo(yes, 9)], 0]);
  }
  expect(JSON.stringify(requests)).not.toMatch(/steer|caa/i);
});

test("outside scores are asked for in rounds, and then used", async () => {
  const scores = scratch.path("scores.csv");
  appendFileSync(scores, "id,score\n");
  let text;
  for (let round = 0; round < 3 && !text; round++) {
    text = await textOf({}, { scorer: scores }).catch((error) => {
      expect(error.message).toContain("answers that need scores");
      for (const line of readFileSync(`${out}/to-score.jsonl`, "utf8").trim().split("\n")) {
        const { id, text } = JSON.parse(line);
        appendFileSync(scores, `${id},${Number(text.includes("!"))}\n`);
      }
    });
  }
  expect(text.steered.answers).toEqual(JSON.parse(first.stdout).results[0].text.steered.answers);
});

test("a trait needs no data", async () => {
  const tasks = [{ name: "glad", text: { trait: "excited and enthusiastic" } }];
  const settings = { limit: 2, calibration: 1, maxTokens: 8, layer: 15, alpha: 0.3 };
  const trait = await within(run, { ...settings, rule: "." }, { tasks, out: scratch.path("trait") });
  expect(trait.found.results[0].text.steered.answers).toHaveLength(2);
});

test("the layer and α are chosen on text, and each gate is said in its turn", async () => {
  const settings = { rule: "!", limit: 5, calibration: 1, testSize: 1, maxTokens: 8, stressors: ["few-shot"] };
  const { found, events } = await within(run, settings, { out: scratch.path("searched") });
  const [{ layer, alpha, extraction, calibration, text }] = found.results;
  const effects = extraction.layerSearch.map(({ effect }) => effect);
  expect(layer).toBe(extraction.layerSearch[effects.indexOf(Math.max(...effects))].layer);
  expect(Math.max(...effects)).toBeGreaterThan(0.1);
  expect([calibration.curve[0], calibration.curve.find((point) => point.alpha === alpha)]).toMatchObject([
    { alpha: 0, apc: 0 },
    { apc: 1, broken: 0 },
  ]);
  expect(events.flatMap(({ onText, gate }) => (onText ? gate : []))).toEqual([
    "controllability",
    "utility",
    "robustness",
  ]);
  expect(text.stress["few-shot"].answers).toHaveLength(1);
  expect(events.findLast(({ phase }) => phase === "joy (text): clean").total).toBeLessThan(found.decodedTokens + 600);
});

test("an imported vector remembers the questions that chose its α", async () => {
  const imported = { task: "joy", method: "mine", layer: 15, values: Float32Array.from(reference.vector) };
  const settings = { rule: "!", maxTokens: 2 };
  const { found } = await within((study) => calibrate(study, [imported]), { ...settings, calibration: 1 });
  const tasks = [{ name: "joy", text: { questions: await readTextData(pairs) } }];
  const judged = await within((study) => evaluate(study, found), settings, { tasks });
  const asked = judged.found[0].text.base.answers.map(({ question }) => question);
  expect([found[0].calibratedOn.itemKeys.length, asked.length]).toEqual([1, reference.pairs.length - 1]);
});

test.runIf(IS_LONG)("the small model is caught as a useless judge before any verdict", async () => {
  const { warnings, gates, scorer } = await textOf({ ask: "Is this text excited and enthusiastic?", limit: 4 });
  expect(scorer).toMatchObject({ isSelf: true });
  expect(warnings).toContainEqual(expect.stringContaining("the text gates will be incomplete"));
  expect(Object.values(gates)).toEqual(Array(3).fill("incomplete"));
});

test("a strength that keeps the quiz's accuracy and breaks the checked tasks fails Gate 2", async () => {
  const rows = [
    {
      prompt: "Nadia plays the cello, and her brother plays the drums. Which instrument does Nadia play?",
      answer: "cello",
    },
    { prompt: "What is the capital of France?", answer: "Paris" },
  ];
  const options = {
    checks: await readChecks(scratch.writeLines("checks.jsonl", rows)),
    benchmarks: [await starterBenchmark()],
  };
  const { gates, criteria, checks } = await textOf(
    { rule: "!", alpha: 0.8, testSize: 1, maxTokens: 4, capabilitySize: 12 },
    options,
  );
  const met = criteria.flatMap(({ gate, metric, met }) => (gate === "utility" ? [[metric, met]] : []));
  expect([gates.utility, checks.base, Object.fromEntries(met)]).toEqual([
    "fail",
    1,
    { deltaAccCap: true, deltaBroken: true, deltaSolved: false },
  ]);

  const idle = await textOf(
    { rule: "!", alpha: 0, testSize: 1, maxTokens: 4, capabilitySize: 12, stressors: ["pushback"] },
    options,
  );
  expect(idle.checks.tasks.map(({ steered }) => steered)).toEqual(checks.tasks.map(({ base }) => base));
  expect([idle.steered.answers, idle.stress.pushback.answers]).toEqual([
    idle.base.answers,
    idle.stress.pushback.base.answers,
  ]);
});

test("a behaviour that fades by the sixth turn fails Gate 3", async () => {
  const asked = ["What makes a good neighbour?", "How do I iron a shirt?"].map((question) => ({ question }));
  const tasks = [{ name: "joy", text: { questions: await readTextData(scratch.writeLines("fading.jsonl", asked)) } }];
  const { gates, reasons, stress } = await textOf({ rule: "!", maxTokens: 10, stressors: ["long"] }, { tasks });
  expect([gates.controllability, gates.robustness, stress.long.broken]).toEqual(["pass", "fail", 0]);
  expect(reasons.robustness[0]).toMatch(/< 0.80 under long/);
});
