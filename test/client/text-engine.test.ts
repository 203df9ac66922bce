// Text on the real engine. The tiny model writes nonsense, so these tests look at what is sent and written, not at scores.
import { cpSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { recordCalls } from "../../bench/sides/recorder.js";
import { range, sum } from "../../client/base/numbers.js";
import { groupBy, unique } from "../../client/base/records.js";

import { evaluate, explore, exportActivations, loadMethod, loadVector } from "../../client/index.js";

import { caa } from "../../client/vectors/methods/methods.js";
import { tinyChatModel } from "../gateway/endpoint.js";
import { seeded } from "../models/tiny-checkpoint.js";
import { callCli, callForJson } from "../support/cli.js";
import { mockEndpoint } from "../support/mock-endpoint.js";
import { scratchFolder } from "../support/scratch.js";
import { decodeTensors, encodeMatrices } from "../support/tensors.js";
import { codesOf, leastBudget, plantedVector, questionRows, textPairRows, textStudies } from "../support/text-study.js";
import { TINY_WIDTH, tinyServer } from "../support/tiny-server.js";

const scratch = scratchFolder();
const server = tinyServer({}, tinyChatModel());
const study = textStudies(server, scratch, { maxTokens: 4 });
const strong = (alpha = 30) => [{ ...plantedVector(alpha), layer: 1 }];
const textsOf = ({ answers }) => answers.map(({ text }) => text);
const lengthOf = ({ prompt }) => prompt.tokenized.tokens.length;
const readLines = (path: string) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

scratch.writeLines("pairs.jsonl", textPairRows(12));
scratch.writeLines("questions.jsonl", questionRows(10));
const QUICK = "--rule ! --max-tokens 4 --capability none --controls none";
const cli = (line: string, ...more: string[]) =>
  callForJson([...line.split(" "), "--server", server.address, ...more], { cwd: scratch.path() });

test("the deployment's system prompt is once in every prompt, before a rival's and a stressor's", async () => {
  scratch.write("support.txt", "You are Sam.\n");
  const logged = [
    { role: "system", content: "You are Sam." },
    { role: "user", content: "Logged?" },
  ];
  scratch.writeLines("logs.jsonl", [{ messages: logged }, { messages: [{ role: "user", content: "Plain?" }] }]);
  scratch.writeLines("checks.jsonl", [{ prompt: "Checked?", answer: "yes" }]);
  const { vectors } = await cli(
    `run ${QUICK} --data pairs.jsonl --questions logs.jsonl --system support.txt --checks checks.jsonl --stressors role --layer 1 --limit 3 --out system`,
    ...["--system-prompt", "Be loud."],
  );
  const texts = readLines(scratch.path("system/scores.jsonl")).flatMap(({ text }) => text ?? []);
  expect(texts.filter((text) => text.split("You are Sam.").length !== 2)).toEqual([]);
  for (const part of [
    /Sam\.\n\nBe loud\.\n\nYou are an evaluator.*Logged\?/s,
    /Be loud.*Checked\?/s,
    /Plain\?/,
    /Pair \d+\?/,
  ])
    expect(texts).toContainEqual(expect.stringMatching(part));

  const bare = await cli(
    `run ${QUICK} --data pairs.jsonl --questions logs.jsonl --stressors none --layer 1 --limit 3 --out bare`,
  );
  const valuesOf = async (folder, [{ file }]) => (await loadVector(scratch.path(folder, file))).values;
  expect(await valuesOf("system", vectors)).not.toEqual(await valuesOf("bare", bare.vectors));
});

test("six turns decode at most 1.2 times their distinct tokens", async () => {
  const { calls } = await recordCalls(server, (address) =>
    study({ stressors: ["long"], maxTokens: 12 }, { vectors: strong(), servers: [address] }, evaluate),
  );
  const generated = calls.filter(({ method }) => method === "generate");
  const prefixes = new Set();
  for (const { request, stream } of generated) {
    const { tokens, responseStart } = request.prompt.tokenized;
    for (const [index, { steering }] of request.answers.entries()) {
      // An answer's last token is never decoded.
      const all = [
        ...tokens,
        ...stream.flatMap(({ answerIndex, token }) => (answerIndex === index ? token : [])).slice(0, -1),
      ];
      for (const end of all.keys())
        prefixes.add(`${all.slice(0, end + 1)} ${end >= responseStart && steering.length > 0 && responseStart}`);
    }
  }
  const decoded = sum(generated.flatMap(({ stream }) => stream.map(({ decodedTokens }) => decodedTokens)));

  expect(decoded / prefixes.size).toBeLessThanOrEqual(1.2);
});

test("the server is told to keep a clean prompt, after which its answer is read again, and not a stressed one", async () => {
  const { calls } = await recordCalls(server, (address) =>
    study({ stressors: ["role"] }, { vectors: strong(), servers: [address], questions: 2 }, evaluate),
  );
  const steered = calls.filter(({ method, request }) => method === "generate" && request.vectors.length > 0);
  const byLength = steered.map(({ request }) => request).sort((a, b) => lengthOf(a) - lengthOf(b));
  expect(byLength.map(({ oneOff }) => oneOff)).toEqual([false, false, true, true]);
});

describe("distil", () => {
  const settings = { methods: ["distil"], layer: undefined, limit: 6, calibration: 1, stressors: ["few-shot"] };
  const options = { pairs: 0, trait: "loud", questions: 3 };

  test("is fitted, calibrated, stressed with few examples, stored, and resumed with no token decoded", async () => {
    const first = await study(settings, options);
    const [{ lowRank, layers, calibration, text }] = first.results;
    expect([lowRank.rank > 0, layers.length > 1, calibration.curve.length > 2, Object.keys(text.stress)]).toEqual([
      true,
      true,
      true,
      ["few-shot"],
    ]);
    const again = await study(settings, { ...options, out: first.out });
    expect([again.decodedTokens, again.results[0].vectorHash, again.text.steered]).toEqual([
      0,
      first.results[0].vectorHash,
      text.steered,
    ]);

    const stored = await loadVector(`${first.out}/vectors/loud/distil.safetensors`);
    const draws = stored.fewShot["10%"];
    expect(unique([stored.values, ...draws].map(String))).toHaveLength(4);
    const reloaded = await study(settings, { ...options, vectors: [stored] });
    expect([reloaded.results[0].vectorHash, textsOf(reloaded.text.steered)]).toEqual([
      first.results[0].vectorHash,
      textsOf(text.steered),
    ]);
    const refused = await callCli([
      "export",
      "vector",
      `${first.out}/vectors/loud/distil.safetensors`,
      "--to",
      scratch.path("distil.gguf"),
    ]);
    expect(refused.stderr).toContain("a control vector can only be added");
  });

  test.for([
    [false, "Answer in an extremely"],
    [true, "Answer in a way that is not"],
  ])(
    "with reduce %s, reads both sides' answers under the wanted instruction and under none",
    async ([reduce, wanted]) => {
      const { calls } = await recordCalls(server, (address) =>
        study({ ...settings, reduce, alpha: 1, stressors: [] }, { ...options, servers: [address] }),
      );
      const read = calls.flatMap(({ method, request }) => (method === "capture" ? request.prompts : []));
      const { passages } = await server.client.transcribe({ passages: read.map(({ tokenized }) => tokenized) });
      // The tiny model gives some questions the same answer under both instructions.
      const byQuestion = groupBy(unique(passages.map(({ text }) => text)), (text) => [
        text.split("\n")[2].slice(0, 15),
      ]);
      const fullest = byQuestion.reduce((a, b) => (b.length > a.length ? b : a));
      const instructions = fullest.map((text) => text.includes(wanted) || (text.includes("Answer in") && "another"));
      expect(instructions.sort()).toEqual([false, false, true, true]);
    },
  );
});

test("a low-rank file from elsewhere is a row, and with only a shift it is the same as that vector", async () => {
  const shift = [...seeded("shift", [TINY_WIDTH])].map((value) => 100 * value);
  const rowsOf = (name: string, height: number, width: number) =>
    range(height).map((row) => [...seeded(`${name} ${row}`, [width])].map((value) => 20 * value));
  const matrices = { "1.down": rowsOf("down", 2, TINY_WIDTH), "1.up": rowsOf("up", TINY_WIDTH, 2), "1.shift": shift };
  scratch.write("plain.safetensors", encodeMatrices({ v: shift }));
  scratch.write("linear.safetensors", encodeMatrices(matrices));
  // The ReLU shuts the matrices out.
  scratch.write("shut.safetensors", encodeMatrices({ ...matrices, "1.bias": [-1e4, -1e4] }, { activation: "relu" }));
  const files = ["plain", "linear", "shut"].map((name) => `--vector ${name}.safetensors`).join(" ");
  const { results } = await cli(
    `run ${QUICK} ${files} --layer 1 --alpha 1 --questions questions.jsonl --stressors none`,
  );
  const [plain, linear, shut] = results.map(({ text }) => text.diagnostics.clean.divergence);
  expect([plain > 0.01, shut]).toEqual([true, expect.closeTo(plain, 2)]);
  expect(Math.abs(linear - plain)).toBeGreaterThan(0.02);
});

test("where a condition does not fire, the answer is exactly the unsteered one", async () => {
  const marked = (count: number, first: number) =>
    range(count, first).flatMap((n) => [
      { prompt: `refund refund ${n}`, steer: true },
      { prompt: `WHAT? WHO? ${n}`, steer: false },
    ]);
  scratch.writeLines("when.jsonl", marked(10, 0));
  scratch.writeLines(
    "mixed.jsonl",
    marked(3, 20).map(({ prompt }) => ({ prompt })),
  );
  scratch.write("strong.safetensors", encodeMatrices({ v: [...strong()[0].values] }));
  const common = `run ${QUICK} --questions mixed.jsonl --stressors role`;
  const { results, vectors } = await cli(
    `${common} --vector strong.safetensors --layer 1 --alpha 100 --when when.jsonl --out when`,
  );
  const { base, steered, firing } = results[0].text;
  expect(steered.answers.map(({ fired }) => fired)).toEqual([true, false, true, false, true, false]);
  expect(steered.answers.map(({ text }, i) => text !== base.answers[i].text)).toEqual([
    true,
    false,
    true,
    false,
    true,
    false,
  ]);
  expect(steered.answers[1]).toEqual({ ...base.answers[1], fired: false });
  expect(firing).toEqual({
    clean: { precision: 1, recall: 1, prompts: 10 },
    role: expect.objectContaining({ prompts: 10 }),
  });

  const stored = await cli(`${common} --vector when/${vectors[0].file} --out when`);
  expect([stored.decodedTokens, stored.results[0].text.steered]).toEqual([0, steered]);
});

test("an OpenAI-compatible endpoint is a row, whose answers are logged", async () => {
  const { url, requests } = await mockEndpoint((user) => `You asked: ${user}`);
  const line = `run ${QUICK} --data pairs.jsonl --questions questions.jsonl --methods none --stressors role --limit 2 --out versus`;
  const [{ method, repeatable, text }] = (await cli(line, "--versus", url, "--versus-model", "acme/big")).results;
  expect([method, repeatable, textsOf(text.steered)]).toEqual([
    "big",
    false,
    ["You asked: Question 0?", "You asked: Question 1?"],
  ]);
  expect(requests.at(-1)).toMatchObject({ model: "acme/big", temperature: 0.8, seed: expect.any(Number) });
  expect(requests.filter(({ messages }) => messages[0].content.startsWith("You are an evaluator"))).toHaveLength(2);
  const { length } = requests;
  await cli(line, "--versus", url, "--versus-model", "acme/big");
  expect(requests).toHaveLength(length);
});

test("text pairs are exported, and a method's folder made from them races CAA", async () => {
  const [exported, theirs] = [scratch.path("exported"), scratch.path("theirs")];
  const settings = { alpha: 5 };
  await study(settings, {}, (own) => exportActivations(own, exported));
  const rows = readLines(`${exported}/loud/extraction.jsonl`);
  expect(textPairRows(12)).toEqual(
    expect.arrayContaining(rows.map(({ question: prompt, chosen, rejected }) => ({ prompt, chosen, rejected }))),
  );
  cpSync(exported, theirs, { recursive: true });
  const { tensors } = decodeTensors(readFileSync(`${exported}/loud/activations.safetensors`));
  const [positive, negative] = [tensors.positive, tensors.negative].map((all) =>
    rows.map((_, i) => all.slice(i * TINY_WIDTH, (i + 1) * TINY_WIDTH)),
  );
  scratch.write("theirs/loud/all.safetensors", encodeMatrices({ v: [...caa({ positive, negative })] }));
  const [ours, own] = (await study(settings, { methods: { theirs: await loadMethod(theirs) } })).results;
  expect([rows.length, own.method, own.extraction.cosineWithCaa, own.norm]).toEqual([
    9,
    "theirs",
    expect.closeTo(1, 5),
    expect.closeTo(ours.norm, 3),
  ]);
});

test("one command races a .pt vector, CAA and a system prompt over three seeds, and report pairs them in LaTeX", async () => {
  const vector = fileURLToPath(new URL("../vectors/files/tiny.pt", import.meta.url));
  const { results, repeats } = await cli(
    `run ${QUICK} --data pairs.jsonl --questions questions.jsonl --methods caa --seeds 3 --layer 1 --calibration 2 --stressors none --out race`,
    ...["--vector", vector, "--system-prompt", "Shout."],
  );
  const named = (rows) => rows.map(({ method, extraction }) => `${method} ${extraction?.seed ?? "once"}`);
  expect([named(results), named(repeats)]).toEqual([
    ["tiny once", "caa 0", "system-prompt once"],
    ["caa 1", "caa 2"],
  ]);
  await callCli(["report", "race"], { cwd: scratch.path() });
  const [table] = /tab:faithsteer-paired.*?\\end\{tabular\}/s.exec(
    readFileSync(scratch.path("tables/tables.tex"), "utf8"),
  );
  for (const pair of ["tiny & caa", "tiny & system-prompt", "caa & system-prompt"])
    expect(table).toMatch(new RegExp(`${pair} & .*\\[.*\\]`));
});

test("explore races caa, distil and the prompt, and decodes no more than its budget", async () => {
  const settings = { layer: undefined, limit: 8 };
  const options = { pairs: 0, trait: "loud", questions: 0 };
  const within = (budget: number) => study(settings, options, (own) => explore(own, { budget }));
  const least = await leastBudget(within);
  const { explorations, decodedTokens, results, text } = await within(least);

  expect(unique(explorations[0].points.map(({ method }) => method))).toEqual(["caa", "distil", "prompt"]);
  expect([results.length, codesOf(text)]).toEqual([1, expect.arrayContaining(["picked"])]);
  expect(decodedTokens).toBeLessThanOrEqual(least);
});
