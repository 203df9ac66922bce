import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { loadRun, loadVector, saveVector } from "../../client/index.js";
import { verdictsOf } from "../../client/readouts/parts.js";
import { survivalOf } from "../../client/ship/deployment.js";
import { prepareProof } from "../../client/ship/proof.js";
import { openShipment } from "../../client/ship/shipment.js";
import { readGguf } from "../../server/bake/read-gguf.js";
import { openEndpoint, tinyVector } from "../gateway/endpoint.js";
import { pairRows } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/test-server.js";
import { TINY_WIDTH, tinyModel, tinyServer } from "../support/tiny-server.js";
import { tokenizerFiles } from "../text/tiny-tokenizer.js";
import { call } from "./call.js";

const { path, write, writeLines } = scratchFolder();
// An endpoint lists only its likeliest tokens, so a constant feature puts the labels among them.
const tiny = tinyModel("llama", {
  edit({ "model.embed_tokens.weight": embedding, "lm_head.weight": head }) {
    const { vocab } = JSON.parse(tokenizerFiles("Llama 3")["tokenizer.json"]).model;
    for (let row = 0; row < embedding.values.length; row += TINY_WIDTH) embedding.values[row] = 3;
    for (const label of "AB") head.values[vocab[label] * TINY_WIDTH] = 4;
  },
});

// A server's own process would take a second to start, each time. The original model is already being served.
vi.mock("../../server/startup/embedded.js", () => ({
  async startLocalServer(options) {
    const isServed = options.model === tiny.model && options.precision === "f32";
    const { address, stop } = isServed ? { ...server, stop: async () => {} } : await startTestServer(options);
    return { servers: [address], device: "", stop };
  },
}));
const server = tinyServer({ precision: "f32" }, tiny);
const SECRET = "Our margin is forty percent.";
const MODEL = ["--model", tiny.model, "--threads", "1"];
const QUICK = ["--methods", "caa", "--layer", "1", "--stressors", "none", "--controls", "none", "--capability", "none"];
const quiz = (...more: string[]) => [
  "--server",
  server.address,
  "--data",
  path("pairs.jsonl"),
  "--test",
  path("test.jsonl"),
  ...QUICK,
  ...more,
];
const commandIn = (text: string, start: string) => new RegExp(`faithsteer (${start} .*)`).exec(text)?.[1].split(" ");
const json = async (...words: string[]) => {
  const { code, stdout, stderr } = await call(...words, "--json");
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
};

let [run, exported] = [];
beforeAll(async () => {
  vi.stubEnv("FAITHSTEER_CACHE", tiny.env.FAITHSTEER_CACHE);
  writeFileSync(join(tiny.model, "README.md"), "---\nlicense: mit\n---\n");
  writeLines("pairs.jsonl", pairRows(12));
  writeLines("test.jsonl", pairRows(12, 100));
  const questions = writeLines(
    "questions.jsonl",
    [..."abcdefghijkl"].map((letter) => ({ question: `What is ${letter}?` })),
  );
  const text = [
    "--questions",
    questions,
    "--length",
    "3",
    "--max-tokens",
    "6",
    "--system",
    write("system.txt", SECRET),
  ];
  run = await json(
    "run",
    ...quiz(...text, "--operation", "add,ablate", "--alpha", "caa=0.6", "--for", "ollama", "--out", path("run")),
  );
  write("Modelfile", "FROM mine");
  exported = await call("export", "model", path("run"), "--method", "caa", "--to", path("steered.gguf"), ...MODEL);
});
afterAll(() => vi.unstubAllEnvs());

test("--for picks settings that weights can hold", () => {
  expect(run.results).toMatchObject([
    { method: "caa", positions: "all" },
    { method: "caa-ablate", positions: "all", everywhere: "inside", alpha: 1 },
  ]);
});

test.each([
  [["--positions", "response"], "Give --positions all"],
  [["--keep-norm"], "Give --no-keep-norm"],
  [["--operation", "cap"], "Give --operation add"],
  [["--operation", "ablate", "--alpha", "0.5"], "Give --alpha caa=1"],
])("--for refuses %s before any work", async (flags, advice) => {
  const { code, stderr } = await call("run", ...quiz(...flags, "--for", "vllm", "--out", path("refused")));
  expect({ code, stderr }).toEqual({
    code: 1,
    stderr: expect.stringMatching(`--for: vllm cannot reproduce caa: .*${advice}`),
  });
  expect(existsSync(path("refused"))).toBe(false);
});

describe("a GGUF", () => {
  test("is proved on the quiz and on text, says that it failed its gates, and leaves the user's Modelfile alone", async () => {
    expect(exported.code, exported.stderr).toBe(0);
    expect(exported.stdout).toMatch(/12 test items, p\(target\) is within 0\.00.*judged answers.*failed Gate 1/s);
    expect(readFileSync(path("Modelfile"), "utf8")).toBe("FROM mine");
    expect(readFileSync(path("steered.Modelfile"), "utf8")).toContain(SECRET);
    expect(readdirSync(path()).filter((name) => name.startsWith("."))).toEqual([]);
  });

  test("carries its card, with no test item or system prompt", async () => {
    const { metadata } = await readGguf(path("steered.gguf"));
    await json("export", "card", path("steered.gguf"), "--to", path("card.md"));
    expect(readFileSync(path("card.md"), "utf8")).toBe(metadata["faithsteer.card"]);
    expect(metadata["general.license"]).toBe("mit");
    for (const text of [SECRET, "What is", "rain?"])
      expect(readFileSync(path("steered.gguf")).includes(text)).toBe(false);
  });

  test("gives its verdict back, and meets --require as the run does", async () => {
    const card = await json("verdict", path("steered.gguf"));
    const [{ decision, gates, text }] = run.results;
    expect(card).toMatchObject({ decision, verdicts: [{ gates }, { gates: text.gates }] });
    const [fromFile, fromRun] = [
      await call("verdict", path("steered.gguf"), "--require", "caa:text1"),
      await call("verdict", path("run"), "--require", "caa:text1"),
    ];
    expect(fromFile).toMatchObject({ code: fromRun.code, stderr: fromRun.stderr });
    expect((await call("verdict", path("steered.gguf"), "--require", "gate1")).code).toBe(3);
  });

  test.each([
    ["weights", (bytes: Buffer) => bytes.length - 40, "has changed since it was exported (weights)"],
    ["template", (bytes: Buffer) => bytes.indexOf("add_generation_prompt"), "(tokenizer and settings)"],
    ["verdict", (bytes: Buffer) => bytes.indexOf('"advice":"') + 10, "damaged or was edited"],
  ])("is refused once its %s changed", async (_, placeIn, message) => {
    const bytes = readFileSync(path("steered.gguf"));
    bytes[placeIn(bytes)] ^= 1;
    expect(await call("verdict", write("edited.gguf", bytes))).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });
});

test("an ablation becomes a folder, whose verdict holds until a file changes", async () => {
  const cached = () => readdirSync(join(tiny.env.FAITHSTEER_CACHE, "models"));
  const before = cached();
  const card = await json("export", "model", path("run"), "--method", "caa-ablate", "--to", path("folder"), ...MODEL);
  for (const { gap, effect } of card.exported.proofs) expect(gap).toBeLessThan(effect / 10);
  expect(cached()).toEqual(before);
  expect((await call("verdict", path("folder"))).stdout).toContain("has not changed");
  write("folder/adapter_config.json", "{}");
  expect((await call("verdict", path("folder"))).stderr).toContain("(adapter_config.json)");
  expect((await call("export", "hook", path("run"), "--to", path("folder"))).stderr).toContain(
    "other than an earlier export",
  );
});

test("a gap beyond the tolerance is an error, and the earlier export stays", async () => {
  cpSync(path("run"), path("bent"), { recursive: true });
  const record = await loadRun(path("bent"));
  record.results[0].steered.p[3] += 0.05;
  delete record.results[0].text;
  write("bent/results.json", JSON.stringify(record));
  const [before, names] = [readFileSync(path("steered.gguf")), readdirSync(path())];
  const { code, stderr } = await call(
    "export",
    "model",
    path("bent"),
    "--method",
    "caa",
    "--to",
    path("steered.gguf"),
    ...MODEL,
  );
  expect({ code, stderr }).toEqual({
    code: 1,
    stderr: expect.stringMatching(/nothing was written.*within 0.04.*gap of 0.050 on .*test.jsonl/),
  });
  expect(readFileSync(path("steered.gguf")).equals(before)).toBe(true);
  expect(readdirSync(path())).toEqual(names);
});

test("the proof finds a lost vector on text, even within the tolerance, and needs the judged model", async () => {
  const shipment = await openShipment(path("run"), { method: "caa" });
  const onText = { ...shipment, result: { ...shipment.result, items: undefined } };
  const reach = { servers: [server.address] };
  const prove = await prepareProof(onText, reach);
  expect(await prove(reach, shipment.intervention)).toMatchObject([{ readout: "answer", gap: expect.closeTo(0, 3) }]);
  await expect(prove(reach)).rejects.toThrow("closer to the unsteered model");
  const other = {
    ...shipment,
    record: { ...shipment.record, model: { ...shipment.record.model, fingerprint: "other" } },
  };
  await expect(prepareProof(other, reach)).rejects.toThrow("Give the judged model");
});

test("a run at the response's positions is refused, with commands that work", async () => {
  await json("run", ...quiz("--alpha", "0.6", "--out", path("response")));
  const { code, stderr } = await call("export", "model", path("response"), "--to", path("no.gguf"));
  expect([code, existsSync(path("no.gguf"))]).toEqual([1, false]);
  const again = await json(...commandIn(stderr, "run"), "--out", path("again"));
  expect(again).toMatchObject({ settings: { for: "llama.cpp" }, results: [{ positions: "all" }] });
  await json(...commandIn(stderr, "export hook").with(-1, path("hook")));
  expect(readdirSync(path("hook")).sort()).toEqual([
    "README.md",
    "faithsteer.json",
    "steering.py",
    "steering.safetensors",
  ]);
  expect(readFileSync(path("hook/steering.py"), "utf8")).toContain('(1, add, "0.1", 0.6, False, False)');

  await saveVector(join(path("response"), (await loadRun(path("response"))).vectors[0].file), tinyVector("caa"));
  expect((await call("export", "hook", path("response"), "--to", path("hook"))).stderr).toContain(
    "not the vector that was judged",
  );
});

test("a run's card has the Hub's front matter and each criterion's interval, and replaces only another card", async () => {
  const words = ["export", "card", path("run"), "--method", "caa", "--to", path("README.md")];
  write("README.md", "# My project");
  expect((await call(...words)).code).toBe(1);
  write("README.md", "");
  await json(...words);
  await json(...words);
  const [, matter, body] = readFileSync(path("README.md"), "utf8").split(/^---$/m);
  expect(parse(matter)).toMatchObject({ tags: ["activation-steering", "faithsteer"] });
  const [{ criteria }] = run.results;
  expect(body).toContain(
    `| APC | ${criteria[0].value.toFixed(3)} | [${criteria[0].interval.map((end) => end.toFixed(3)).join(", ")}] | ≥ 0.7 |`,
  );
  for (const text of [
    "failed Gate 1",
    "The base64 stressor on text (not asked for)",
    run.vectors[0].sha256,
    run.command,
  ])
    expect(body).toContain(text);
});

test("a deployment is asked the test items afresh, and its answers are scored as the run's were", async () => {
  // The gateway would add the deployment's system prompt, which the quiz did not have.
  const { system: _, ...vector } = await loadVector(join(path("run"), run.vectors[0].file));
  await saveVector(path("caa.safetensors"), vector);
  const gateway = await openEndpoint({ servers: [server.address] }, [path("caa.safetensors")]);
  const check = (model: string, ...more: string[]) =>
    call(
      "verdict",
      path("run"),
      "--method",
      "caa",
      "--endpoint",
      gateway.url,
      "--endpoint-model",
      model,
      "--json",
      ...more,
    );
  const [steered, unsteered] = [await check("caa"), await check("base", "--require", "gate1")];
  await gateway.stop();
  for (const { stdout, stderr } of [steered, unsteered]) expect(stdout, stderr).not.toBe("");
  const [{ checks: kept }, { checks: lost }] = [steered, unsteered].map(({ stdout }) => JSON.parse(stdout));
  const [row] = run.results;
  for (const [[{ deployed }, text], side] of [
    [kept, "steered"],
    [lost, "base"],
  ]) {
    for (const [index, p] of deployed.p.entries()) expect(p).toBeCloseTo(row[side].p[index], 2);
    expect(text.deployed.answers.map(({ question }) => question)).toEqual(
      row.text[side].answers.map(({ question }) => question),
    );
  }
  expect(unsteered.stderr).toContain("Required, but the effect in the deployment");
});

const BASE = Array.from({ length: 12 }, (_, index) => 0.3 + 0.05 * (index % 3));
const raised = (by: number, noise = 0) => BASE.map((p, index) => p + by + (index % 2 ? noise : -noise));

test.each([
  ["survived", raised(0.3), raised(0.3, 0.01)],
  ["survived", raised(0.3), raised(0.28, 0.1)],
  ["survived", raised(0, 0.1), raised(0.01, 0.1)],
  ["survived", raised(-0.2), raised(-0.19, 0.05)],
  ["weakened", raised(0.3), raised(0.15, 0.05)],
  ["lost", raised(0.3), raised(0, 0.05)],
  ["lost", raised(0.3), raised(-0.2)],
  ["lost", raised(0.03), BASE],
  ["undecided", raised(0.06), raised(0.03, 0.29)],
  ["undecided", raised(0, 0.1), BASE],
  ["undecided", raised(0.3), raised(0.3).map((p, index) => (index < 3 ? p : null))],
])("a deployment's effect is %s, in case %#", (outcome, judged, p) => {
  const verdict = { ...verdictsOf(run.results)[0], base: { p: BASE }, steered: { p: judged } };
  expect(survivalOf(run, verdict, { p }).outcome).toBe(outcome);
});
