// Opt-in: exports in programs that we did not write. FAITHSTEER_TORCH_PYTHON names a Python that has torch and
// Transformers 5. With FAITHSTEER_LONG, llama-server and ollama are used if they are on the PATH.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { dot } from "../../client/base/algebra.js";
import { Connection } from "../../client/connection/connection.js";
import { loadVector } from "../../client/index.js";
import { steer, UNSTEERED } from "../../client/interventions/intervention.js";
import { verdictsOf } from "../../client/readouts/parts.js";
import { firing, modelFor, userTurnMeans } from "../../client/readouts/when.js";
import { Tokenizer } from "../../client/scoring/prompts.js";
import { LABELS, writing } from "../../client/scoring/readings.js";
import { Runner } from "../../client/scoring/runner.js";
import { memoryStore, Sender } from "../../client/scoring/sender.js";
import { hookFiles } from "../../client/ship/hook.js";
import { SAMPLES } from "../../client/ship/proof.js";
import { openShipment, weightChangeOf } from "../../client/ship/shipment.js";
import { quizPrompts } from "../../client/ship/test-prompts.js";
import { unpackBlock } from "../../client/vectors/low-rank.js";
import { bakeFolder } from "../../server/bake/bake-folder.js";
import { folderWith, useEmptyCache } from "../models/scratch.js";
import { checkpointFiles, seeded } from "../models/tiny-checkpoint.js";
import { findProgram } from "../report/find-program.js";
import { runCli } from "../support/cli.js";
import { IS_LONG } from "../support/long.js";
import { eventually } from "../support/processes.js";
import { scratchFolder } from "../support/scratch.js";
import { SMALL_MODEL, startTestServer } from "../support/test-server.js";
import { tokenizerFiles } from "../text/tiny-tokenizer.js";
import { ABLATED, ADDED, TAKE_BIAS, TAKE_PROJECTION } from "./tiny-edits.js";

const PYTHON = process.env.FAITHSTEER_TORCH_PYTHON;
const [LLAMA_SERVER, OLLAMA] = ["llama-server", "ollama"].map((name) => IS_LONG && findProgram(name));
const AN_HOUR = 3_600_000;
const { path } = scratchFolder();

async function python(args: string[], input = "") {
  const running = promisify(execFile)(PYTHON, args, { maxBuffer: Infinity });
  running.child.stdin.end(input);
  return JSON.parse((await running).stdout);
}
const inTransformers = (jobs) => python([join(import.meta.dirname, "in_transformers.py")], JSON.stringify(jobs));

async function withEngine(options, work) {
  const server = await startTestServer(options);
  const [connection, runner] = [
    await Connection.open({ servers: [server.address] }),
    new Runner(new Sender(memoryStore())),
  ];
  try {
    return await work(runner.modelOf(new Tokenizer(connection)));
  } finally {
    await runner.close();
    connection.close();
    await server.stop();
  }
}

const chatOf = ({ system, history = [], user }) => [
  ...(system ? [{ role: "system", content: system }] : []),
  ...history.map(({ role, text }) => ({ role, content: text })),
  { role: "user", content: user },
];
const gapOf = (a, b) => Math.max(...a.flat().map((p, index) => Math.abs(p - b.flat()[index])));

describe.runIf(PYTHON)("tiny checkpoints in Transformers", { timeout: AN_HOUR }, () => {
  const asked = ["Is it so?", "Tell me the one that is not the other", "1 2 3", "Why is the sea wet?"];
  const prompts = asked.map((user) => ({ name: user, user, labels: ["A", "B"], prefill: " (" }));
  const chats = prompts.map(chatOf);
  const vector = (name: string, about = {}) => ({ layer: 1, values: seeded(name, [64]), ...about });
  const lowRank = (relu: boolean) => ({
    layer: 0,
    layers: [0, 2],
    lowRank: { rank: 2, relu },
    values: seeded("edit", [2, 322]),
  });

  async function ours(model, intervention) {
    const { systemPrompt: system } = intervention;
    const order = {
      phase: "",
      intervention,
      prompts: prompts.map((prompt) => ({ ...prompt, system, unsteered: { system: undefined } })),
    };
    const own = modelFor({ model, isDryRun: false }, intervention);
    const plain = order.prompts.map(({ prefill: _, ...prompt }) => ({ ...prompt, labels: [] }));
    const values = await own.read({ ...order, reading: LABELS, wants: ["labels"] });
    const answers = await own.read({
      ...order,
      prompts: plain,
      reading: writing({ maxTokens: 4, temperature: 0 }),
      wants: ["0"],
    });
    return {
      prompts: (await model.render(order.prompts)).map(({ tokenized }) => tokenized),
      p: values("labels").map((logProbs) => logProbs.map(Math.exp)),
      written: answers("0").map(({ tokens }) => tokens),
    };
  }

  async function everyKind(model) {
    const direction = seeded("condition", [64]);
    const products = (await userTurnMeans(model, "", prompts, [1]))(1)
      .map((mean) => dot(mean, direction))
      .sort((a, b) => a - b);
    const when = { layer: 1, direction, threshold: (products[1] + products[2]) / 2 };
    expect((await firing(model, "", prompts, when)).filter(Boolean)).toHaveLength(2);
    return [
      steer(vector("a", { operation: "set" }), 5, "response"),
      steer(vector("a", { operation: "cap", keepNorm: true }), -4, "all"),
      steer(vector("a", { operation: "ablate", everywhere: true }), 0.5, "all"),
      steer(lowRank(false), 1, "response"),
      steer(lowRank(true), 2, "response"),
      steer(vector("a", { when }), 6, "response"),
      steer(vector("a", { when, systemPrompt: "Agree." }), 6, "all"),
      steer(vector("a", { systemPrompt: 'Say "no".\n' }), 6, "response"),
      ...[ADDED, ABLATED],
    ];
  }

  test("each family's folder, and each kind of hook, gives our probabilities", async () => {
    useEmptyCache();
    const cases = [];
    for (const family of new Set([...TAKE_BIAS, ...TAKE_PROJECTION, "phi 3", "lfm2", "gemma 3", "olmo 2"])) {
      const style = family === "gpt2" ? "Llama 3 base" : "Llama 3";
      const files = {
        ...checkpointFiles(family, { config: ["mistral", "phi 3"].includes(family) ? { sliding_window: 200 } : {} }),
        ...tokenizerFiles(style, { tokenizer_class: "PreTrainedTokenizerFast" }),
      };
      const base = folderWith(files);
      await withEngine({ model: base, precision: "f32" }, async (model) => {
        const isProjected = TAKE_PROJECTION.includes(family);
        const baked = [
          ...([...TAKE_BIAS, "smollm3"].includes(family) ? [ADDED] : []),
          ...(isProjected ? [ABLATED] : []),
        ];
        const unsteered = await ours(model, UNSTEERED);
        for (const intervention of baked) {
          const folder = join(folderWith(), "baked");
          await bakeFolder(base, weightChangeOf(intervention, 64), folder, () => {});
          cases.push({ family, unsteered, expected: await ours(model, intervention), job: { model: folder } });
        }
        const hooked = [
          steer(vector("a"), 6, "response"),
          ...(family === "llama 3" ? await everyKind(model) : isProjected ? [ABLATED] : []),
        ];
        for (const intervention of hooked) {
          const job = { model: base, hook: folderWith(hookFiles(intervention, model.info)), chats };
          cases.push({ family, unsteered, expected: await ours(model, intervention), job });
        }
      });
    }
    const results = await inTransformers(cases.map(({ job, expected }) => ({ ...job, prompts: expected.prompts })));
    for (const [index, { family, unsteered, expected, job }] of cases.entries()) {
      const name = `${family}, ${job.hook ? "hook" : "folder"} ${index}`;
      expect
        .soft(gapOf(results[index].p, expected.p), name)
        .toBeLessThan(Math.min(0.002, gapOf(unsteered.p, expected.p) / 3));
      // One of the four answers may meet a near-tie.
      const same = expected.written.filter(
        (tokens, row) => `${tokens}` === `${results[index].written?.[row].slice(0, tokens.length)}`,
      );
      if (job.hook) expect.soft(same.length, name).toBeGreaterThanOrEqual(3);
    }
    console.log(
      `${cases.length} cases, largest gap ${Math.max(...cases.map(({ expected }, index) => gapOf(results[index].p, expected.p)))}`,
    );
  });

  test("the manual's conversion of a LoReFT checkpoint does what LoReFT does", async () => {
    const manual = readFileSync(join(import.meta.dirname, "../../docs/vectors.md"), "utf8");
    const [conversion] = /(?<=```python\n)[^`]*rotate_layer[^`]*/.exec(manual);
    const script = `import json, os, torch
os.chdir(${JSON.stringify(folderWith({ "reft/config.json": "{}" }))})
torch.manual_seed(0)
R, W, b, h = torch.linalg.qr(torch.randn(64, 4)).Q, torch.randn(4, 64).bfloat16(), torch.randn(4).bfloat16(), torch.randn(64)
torch.save({"weight": W, "bias": b, "rotate_layer": R}, "reft/intkey_layer_2_comp_block_output_unit_pos_nunit_1#0.bin")
${conversion}
print(json.dumps([os.path.abspath("reft.safetensors"), h.tolist(), ((W.float() @ h + b - h @ R) @ R.T).tolist()]))`;
    const [file, residual, expected] = await python(["-c", script]);
    const { layer, lowRank: shape, values } = await loadVector(file);
    const { down, up, bias } = unpackBlock(values, shape);
    const factors = [...bias].map(
      (own, row) => own + dot(down.subarray(64 * row, 64 * (row + 1)), Float32Array.from(residual)),
    );
    expect(layer).toBe(2);
    expect(
      gapOf(
        expected,
        expected.map((_, at) => factors.reduce((sum, factor, row) => sum + factor * up[64 * row + at], 0)),
      ),
    ).toBeLessThan(1e-4);
  });
});

describe.runIf(IS_LONG && (PYTHON || LLAMA_SERVER || OLLAMA))("SmolLM2-135M", { timeout: AN_HOUR }, () => {
  const METHODS = ["caa", "caa-ablate"];
  const cli = async (...words: string[]) => {
    const { stdout, stderr } = await runCli([...words, "--json"]);
    expect(stdout, stderr).not.toBe("");
    return JSON.parse(stdout);
  };
  let tokens;
  beforeAll(async () => {
    const model = ["--model", SMALL_MODEL, "--precision", "f16", "--threads", "1"];
    const edits = [
      "--methods",
      "caa",
      "--layer",
      "15",
      "--operation",
      "add,ablate",
      "--alpha",
      "caa=0.2",
      "--for",
      "ollama",
    ];
    await cli(
      "run",
      ...model,
      ...edits,
      ...["stressors", "controls", "capability"].map((name) => `--${name}=none`),
      "--out",
      path("run"),
    );
    const rendered = await withEngine({ precision: "f16" }, (engine) => engine.render(SAMPLES));
    tokens = rendered.map(({ tokenized }) => tokenized.tokens);
    for (const method of METHODS) {
      const names = [...(PYTHON ? [method] : []), ...(LLAMA_SERVER || OLLAMA ? [`${method}-gguf/model.gguf`] : [])];
      for (const name of names) await cli("export", "model", path("run"), "--method", method, "--to", path(name));
    }
  }, AN_HOUR);

  function expectClose(runtime: string, method: string, gap: number) {
    console.log(`${runtime}, ${method}: the largest gap in p is ${gap}`);
    expect(gap).toBeLessThan(0.04);
  }
  async function expectSurvival(runtime: string, method: string, url: string) {
    const { checks } = await cli("verdict", path("run"), "--method", method, "--endpoint", `${url}/v1`);
    expect(checks).toMatchObject([{ outcome: "survived", deployed: { p: expect.not.arrayContaining([null]) } }]);
    expectClose(runtime, method, checks[0].gap);
  }
  async function serve(program: string, how: (port: number) => { args: string[]; env?: object }, health: string) {
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const { port } = probe.address();
    await new Promise((resolve) => probe.close(resolve));
    const { args, env } = how(port);
    const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: "ignore" });
    onTestFinished(async () => void (child.kill() && (await once(child, "exit"))));
    const url = `http://127.0.0.1:${port}`;
    await eventually(async () => expect((await fetch(url + health)).ok).toBe(true));
    const post = async (route: string, body) =>
      (await fetch(url + route, { method: "POST", body: JSON.stringify(body) })).json();
    return { url, env: { ...process.env, ...env }, post };
  }

  test.runIf(LLAMA_SERVER).each(METHODS)("%s in llama-server", async (method) => {
    const flags = [
      "--model",
      path(`${method}-gguf/model.gguf`),
      "--threads",
      "1",
      "--ctx-size",
      "2048",
      "--parallel",
      "1",
      "--offline",
    ];
    const { url, post } = await serve(LLAMA_SERVER, (port) => ({ args: [...flags, "--port", `${port}`] }), "/health");
    for (const [index, sample] of SAMPLES.entries()) {
      const { prompt } = await post("/apply-template", { messages: chatOf(sample) });
      expect((await post("/tokenize", { content: prompt, add_special: true })).tokens).toEqual(tokens[index]);
    }
    await expectSurvival("llama-server", method, url);
  });

  test.runIf(OLLAMA).each(METHODS)("%s in Ollama", async (method) => {
    const settings = (port: number) => ({ HOME: folderWith(), OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: "1" });
    const { url, env, post } = await serve(OLLAMA, (port) => ({ args: ["serve"], env: settings(port) }), "/");
    appendFileSync(path(`${method}-gguf/Modelfile`), "PARAMETER num_thread 1\n");
    execFileSync(OLLAMA, ["create", "steered", "--file", path(`${method}-gguf/Modelfile`)], { env, stdio: "ignore" });
    const request = { model: "steered", stream: false, options: { num_predict: 1 } };
    for (const [index, sample] of SAMPLES.entries()) {
      const { _debug_info: shown } = await post("/api/chat", {
        ...request,
        messages: chatOf(sample),
        _debug_render_only: true,
      });
      // Ollama has no route for tokens, but a completion lists those of its prompt.
      const reply = await post("/api/generate", {
        ...request,
        prompt: shown.rendered_template,
        template: "{{ .Prompt }}",
      });
      expect(reply.context.slice(0, reply.prompt_eval_count)).toEqual(tokens[index]);
    }
    await expectSurvival("Ollama", method, url);
  });

  test.runIf(PYTHON)("both in Transformers", async () => {
    const shipments = await Promise.all(METHODS.map((method) => openShipment(path("run"), { method })));
    const items = await Promise.all(shipments.map((one) => quizPrompts(one, verdictsOf([one.result])[0])));
    const prompts = (await withEngine({ precision: "f16" }, (engine) => engine.render(items[0]))).map(
      ({ tokenized }) => tokenized,
    );
    const results = await inTransformers(
      METHODS.map((method) => ({ model: path(method), chats: SAMPLES.map(chatOf), prompts })),
    );
    for (const [index, { tokens: theirs, p }] of results.entries()) {
      expect(theirs).toEqual(tokens);
      const targets = p.map((own, item) => own[items[index][item].target]);
      expectClose("Transformers", METHODS[index], gapOf(targets, shipments[index].result.steered.p));
    }
  });
});
