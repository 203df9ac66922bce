// Opt-in: FAITHSTEER_HARNESS_PYTHON names a Python that has harnesses/requirements.txt.
import { execFile } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { beforeAll, describe, expect, it } from "vitest";
import { scratchFolder } from "../support/scratch.js";
import { sharedPath } from "../support/shared.js";
import { SMALL_MODEL } from "../support/test-server.js";
import { referenceEndpoint } from "./endpoint.js";

const PYTHON = process.env.FAITHSTEER_HARNESS_PYTHON;
const ITEMS = 100;
const TRANSFORMERS = `pretrained=${SMALL_MODEL},dtype=float32`;

describe.runIf(PYTHON)("real harnesses", { timeout: 3_600_000 }, () => {
  const scratch = scratchFolder();
  const endpoint = referenceEndpoint(scratch.path("vector.safetensors"));
  const python = (args: string[], env = {}) =>
    promisify(execFile)(PYTHON, args, {
      cwd: scratch.path(),
      env: { ...process.env, OMP_NUM_THREADS: "1", HF_DATASETS_CACHE: scratch.path("datasets"), ...env },
      maxBuffer: Infinity,
    });
  const ours = (name: string, route = "completions") => `model=${name},base_url=${endpoint.url}/${route}`;

  let runs = 0;
  /** Each item's responses, in the file's order. */
  async function lmEval(task: string, model: string, args: string, ...flags: string[]) {
    const out = scratch.path(`out-${runs++}`);
    const what = ["--model", model, "--model_args", args, "--tasks", task, "--include_path", ".", "--device", "cpu"];
    await python(["-m", "lm_eval", ...what, "--batch_size", "16", "--log_samples", "--output_path", out, ...flags]);
    const file = readdirSync(out, { recursive: true }).find((name) => name.includes("samples_"));
    const samples = readFileSync(`${out}/${file}`, "utf8").trim().split("\n").map(JSON.parse);
    return samples.sort((a, b) => a.doc_id - b.doc_id).map(({ filtered_resps }) => filtered_resps);
  }

  beforeAll(async () => {
    const { layer, alpha, vector, answers } = endpoint.reference;
    cpSync(new URL("harnesses", import.meta.url), scratch.path(), { recursive: true });
    const lines = readFileSync(sharedPath("data/capability/openbookqa/test.jsonl"), "utf8").split("\n");
    scratch.write("items.jsonl", lines.slice(0, ITEMS).join("\n"));
    scratch.writeLines(
      "questions.jsonl",
      answers.map(({ question }) => ({ question, target: "!" })),
    );
    const steer = `{"steering_vector": torch.tensor([${vector}]), "steering_coefficient": ${alpha}, "action": "add"}`;
    await python(["-c", `import torch; torch.save({"layers.${layer}": ${steer}}, "steer.pt")`]);
  });

  it.each([
    ["base", "hf", TRANSFORMERS],
    ["joy:all", "steered", `${TRANSFORMERS},steer_path=steer.pt`],
  ])("lm-eval's log-likelihoods of %s agree with its own %s model", async (name, model, args) => {
    const wanted = await lmEval("choice", model, args);
    const got = await lmEval("choice", "local-completions", ours(name));
    const logLikelihoods = (item) => item.map(([value]) => Number(value));
    const shares = (item) =>
      logLikelihoods(item).map((own, _, all) => 1 / all.reduce((sum, one) => sum + Math.exp(one - own), 0));
    const gaps = (read) => got.flatMap((item, i) => read(item).map((value, j) => Math.abs(value - read(wanted[i])[j])));
    const [logLikelihood, p] = [logLikelihoods, shares].map((read) => Math.max(...gaps(read)));
    const greedy = gaps((item) => item.map(([, isGreedy]) => Number(isGreedy === "True"))).filter(Boolean).length;
    console.log(`${name}, largest gaps:`, { logLikelihood, p }, `"greedy" differs for ${greedy} options`);
    expect(got).toHaveLength(ITEMS);
    expect(logLikelihood).toBeLessThanOrEqual(0.05);
    expect(p).toBeLessThanOrEqual(0.01);
  });

  it.each([
    ["local-chat-completions", "chat/completions", ""],
    ["local-completions", "completions", `,tokenizer_backend=huggingface,tokenizer=${SMALL_MODEL}`],
  ])("lm-eval's %s gets the reference's steered answers", async (model, route, more) => {
    const texts = await lmEval("written", model, ours("joy", route) + more, "--apply_chat_template");
    const starts = endpoint.reference.answers.map(({ steered }) => steered.certainStart.split("\n\n")[0]);
    expect(texts.map(([text], index) => text.slice(0, starts[index].length))).toEqual(starts);
  });

  it("lm-eval cannot score plain prompts with a response vector, and is told the name that would work", async () => {
    const scoring = lmEval("choice", "local-completions", `${ours("joy")},max_retries=1`, "--limit", "1");
    await expect(scoring).rejects.toThrow("joy@0.4:all");
  });

  it("Inspect runs a task, and gets the same answers", async () => {
    const env = { FAITHSTEER_BASE_URL: endpoint.url, FAITHSTEER_API_KEY: "unused" };
    const flags = "--temperature 0 --max-tokens 16 --log-dir logs --log-format json --display none".split(" ");
    await python(
      ["-m", "inspect_ai._cli.main", "eval", "excited.py", "--model", "openai-api/faithsteer/joy", ...flags],
      env,
    );
    const log = JSON.parse(readFileSync(scratch.path("logs", readdirSync(scratch.path("logs"))[0]), "utf8"));
    console.log("Inspect's accuracy:", log.results.scores[0].metrics.accuracy.value);
    expect(log.status).toBe("success");
    const starts = endpoint.reference.answers.map(({ steered }) => steered.certainStart);
    expect(log.samples.map(({ output }, index) => output.completion.slice(0, starts[index].length))).toEqual(starts);
  });
});
