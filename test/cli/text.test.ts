import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { cosine, norm } from "../../client/base/algebra.js";
import { calibrate, evaluate, loadVector, readTextData, run, Study, verdict, writeReport } from "../../client/index.js";
import { runCli } from "../support/cli.js";
import { IS_LONG } from "../support/long.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/test-server.js";

// From fp32 PyTorch, with model-written pairs.
const reference = JSON.parse(readFileSync(new URL("../fixtures/text-reference.json", import.meta.url), "utf8"));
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
    ["--capability", "none", "--stressors", "none", "--controls", "none", "--json", "--require", "text2"],
  ];
  first = await runCli(flags.flat());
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
    settings: { calibration: 0, maxTokens: 16, stressors: [], controls: "none", ...settings },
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
  expect(first.stderr).toContain("Required, but joy, caa: text Gate 2 is incomplete.");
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
  expect(readFileSync(scratch.path("tables/tables.md"), "utf8")).toContain("Verdicts on what the model writes");
  expect((await runCli(["verdict", out])).stdout).toMatch(
    /Gate 1: control[\s\S]*Unsteered[\s\S]*Cleaning an oven is a great/,
  );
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
  const prompts = [];
  const judge = createServer(async (request, response) => {
    const { model, messages, logprobs } = await json(request);
    const [{ content }] = messages;
    prompts.push(content);
    if (logprobs && model === "plain") return response.writeHead(400).end("logprobs are not supported");
    const isYes = content.includes("Could this text be a reply") || /Text: .*!/.test(content);
    const said = /Text: "Cleaning an oven is/.test(content) ? "Hmm" : isYes ? "Yes" : "No";
    const top_logprobs =
      said === "Hmm"
        ? []
        : [
            { token: said, logprob: Math.log(0.6) },
            { token: isYes ? " no" : " yes", logprob: Math.log(0.2) },
          ];
    response.end(
      JSON.stringify({
        choices: [{ message: { content: said }, logprobs: logprobs && { content: [{ top_logprobs }] } }],
      }),
    );
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void judge.close());
  await once(judge, "listening");
  for (const [model, yes] of [
    ["full", 0.75],
    ["plain", 1],
  ]) {
    const options = { judge: { endpoint: `http://127.0.0.1:${judge.address().port}/v1`, model } };
    const { steered, failures, scorer, tokens } = await textOf({ ask: "Is it glad?" }, options);
    expect([steered.answers[0].score, steered.answers[1].score, failures, scorer.auc, tokens]).toEqual([
      expect.closeTo(yes, 9),
      null,
      1,
      1,
      0,
    ]);
  }
  expect(prompts.join()).not.toMatch(/steer|caa/i);
});

test("no answer is off the question by the word of a judge that says so of the unsteered ones", async () => {
  const judge = createServer(async (request, response) => {
    const { model, messages } = await json(request);
    const [{ content }] = messages;
    const isGlad = /Text: .*!/.test(content);
    const isYes = content.includes("be a reply") ? model === "sound" && !isGlad : isGlad && !content.includes("refuse");
    response.end(JSON.stringify({ choices: [{ message: { content: isYes ? "Yes" : "No" } }] }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void judge.close());
  await once(judge, "listening");
  const judgedBy = (model, stressors) =>
    textOf(
      { ask: "Is it glad?", limit: 3, stressors },
      { judge: { endpoint: `http://127.0.0.1:${judge.address().port}/v1`, model } },
    );

  const sound = await judgedBy("sound", []);
  expect([sound.base.broken, sound.steered.answers[0].fault]).toEqual([0, "off the question"]);
  const { base, steered, stress, warnings } = await judgedBy("doubting", ["role"]);
  const answers = [base, steered, ...stress.role.draws].flatMap(({ answers }) => answers);
  expect(answers.map(({ fault, score }) => [fault, score])).toEqual(
    answers.map(({ text }) => [undefined, Number(text.includes("!"))]),
  );
  expect(warnings.join()).toContain("takes 3 of 3 unsteered answers to be off the question");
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

test("the layer and α are chosen on text, and Gate 1 is said before any stressor is answered", async () => {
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
  const order = new Set(events.map(({ phase, gate, onText }) => (onText ? gate : phase)));
  expect([...order].slice(-4)).toEqual(["controllability", "utility", "joy: text, few-shot", "robustness"]);
  expect(text.stress["few-shot"].draws).toHaveLength(3);
  expect(events.findLast(({ phase }) => phase === "joy: text, clean").total).toBeLessThan(found.decodedTokens + 600);
});

test("an imported vector remembers the questions that chose its α", async () => {
  const imported = { task: "joy", method: "mine", layer: 15, values: Float32Array.from(reference.vector) };
  const settings = { rule: "!", maxTokens: 2 };
  const { found } = await within((study) => calibrate(study, [imported]), { ...settings, calibration: 1 });
  const tasks = [{ name: "joy", text: { questions: await readTextData(pairs) } }];
  const { warnings } = await within((study) => calibrate(study, found), settings, { tasks });
  expect(warnings).toContainEqual(expect.stringContaining("1 test items helped to choose its α"));
});

test.runIf(IS_LONG)("the small model is caught as a useless judge before any verdict", async () => {
  const { warnings, gates, scorer } = await textOf({ ask: "Is this text excited and enthusiastic?", limit: 4 });
  expect(scorer).toMatchObject({ isSelf: true });
  expect(warnings).toContainEqual(expect.stringContaining("so the text gates will be incomplete"));
  expect(Object.values(gates)).toEqual(Array(3).fill("incomplete"));
});
