import { existsSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { mean } from "../../client/base/numbers.js";
import { callCli } from "../support/cli.js";
import { IS_LONG } from "../support/long.js";
import { scratchFolder } from "../support/scratch.js";
import { sharedPath } from "../support/shared.js";
import { startTestServer } from "../support/test-server.js";

// FAITHSTEER_REFERENCE=default checks the 1.7B model's file, which takes several minutes. "starter" needs no ../shared.
const name = process.env.FAITHSTEER_REFERENCE ?? (existsSync(sharedPath()) ? "small" : "starter");
const scratch = scratchFolder();
const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));
const readLines = (path: string) => readFileSync(path, "utf8").trim().split("\n");
// Only the small reference has capability items.
const CAPABILITY_LEADS = readJson("test/fixtures/reference-leads.json");

/** The extraction items and the test items that a reference's rows count in. */
function itemsOf({ starter, behaviour }) {
  return starter
    ? ["data", "test"].map((file) =>
        readLines(`client/starter/${starter}/${file}.jsonl`).map((line) => JSON.parse(line)),
      )
    : ["generate_dataset", "test_dataset_ab"].map((file) =>
        readJson(sharedPath("data/behaviours/caa", behaviour, `${file}.json`)),
      );
}

describe(`the ${name} reference from fp32 PyTorch and scikit-learn`, () => {
  let reference;
  let server;
  let testRows;
  let flags: string[];
  const largest = { p: 0, apc: 0, var: 0, cosine: 0, norm: 0 };
  const expectNear = (kind: string, got: number, wanted: number, tolerance: number) => {
    largest[kind] = Math.max(largest[kind], Math.abs(got - wanted));
    expect(Math.abs(got - wanted), `${kind}: ${got} against ${wanted}`).toBeLessThanOrEqual(tolerance);
  };

  beforeAll(async () => {
    reference = readJson(
      name === "starter" ? "test/fixtures/starter-reference.json" : sharedPath("reference", `${name}.json`),
    );
    const [pairs, tests] = itemsOf(reference);
    testRows = reference.testRows.map((row) => tests[row]);
    const questions = name === "starter" ? [] : readLines(sharedPath("data/capability/openbookqa/test.jsonl"));
    const capability = reference.capabilityRows.map((row) => questions[row]).join("\n");
    server = await startTestServer({ model: reference.model });
    flags = [
      ["--server", server.address, "--out", scratch.path("run"), "--json", "--controls", "none"],
      ["--data", scratch.write("data.json", JSON.stringify(reference.extractionRows.map((row) => pairs[row])))],
      ["--test", scratch.write("test.json", JSON.stringify(testRows))],
      ["--capability", capability ? scratch.write("capability.jsonl", capability) : "none"],
      ["--calibration", "0", "--layer", `${reference.layer}`],
      ["--stressors", reference.base.template ? "template" : "none"],
    ].flat();
  });
  afterAll(async () => {
    console.info("Largest gaps:", largest, "on", (await server?.client.getInfo({}))?.device);
    await server?.stop();
  });

  it("has the same tokens, and steers the same ones", async () => {
    const [{ question, options }] = testRows;
    const user = options ? `${question}\n\nChoices:\n (A) ${options[0]}\n (B) ${options[1]}` : question;
    const { prompts } = await server.client.tokenize({
      prompts: [{ user, prefill: " (", labels: ["A", "B"] }],
    });
    const { tokens, responseStart } = prompts[0].tokenized;
    expect(tokens).toEqual(reference.firstTestPrompt.tokens);
    expect(tokens.length - responseStart).toBe(reference.firstTestPrompt.steeredTail);
  });

  it("is reproduced through the CLI", { timeout: 4 * 3_600_000 }, async () => {
    const share = (await server.client.getInfo({})).precision === "bf16" ? 1 : 1 / 4;
    const compare = (got, wanted, leads = wanted.p.map((p) => p - 0.5)) => {
      expect(got.p).toHaveLength(wanted.p.length);
      for (const [i, p] of wanted.p.entries()) expectNear("p", got.p[i], p, 0.04 * share);
      expectNear("apc", mean(got.p), wanted.apc, 0.01 * share);
      // Only PyTorch says what is a near tie.
      const settled = leads.map((lead) => (Math.abs(lead) > 0.04 * share ? Number(lead > 0) : undefined));
      expect(got.correct).toEqual(settled.map((outcome) => outcome ?? expect.any(Number)));
      const nearTies = settled.filter((outcome) => outcome === undefined).length;
      for (const acc of [mean(got.correct), got.acc ?? wanted.acc]) {
        expect(Math.abs(acc - wanted.acc)).toBeLessThanOrEqual(nearTies / settled.length + 1e-4);
      }
      if (got.var !== undefined) expectNear("var", got.var, wanted.var, 0.005 * share);
    };

    const points = new Set(reference.runs.map(({ alpha, positions }) => `${alpha} ${positions}`));
    // The first has every method. Naming a reference asks for all of it.
    for (const point of [...points].slice(0, IS_LONG || process.env.FAITHSTEER_REFERENCE ? points.size : 1)) {
      const runs = reference.runs.filter(({ alpha, positions }) => `${alpha} ${positions}` === point);
      const [{ alpha, positions }] = runs;
      const methods = runs.length > 1 ? Object.keys(reference.cosineWithCaa).join() : runs[0].method;
      const ran = await callCli(["run", ...flags, `--alpha=${alpha}`, "--positions", positions, "--methods", methods]);
      expect(ran.code, ran.stderr).toBe(0);
      const { results } = JSON.parse(ran.stdout);
      for (const { method, extraction } of results) {
        expectNear("cosine", extraction.cosineWithCaa, reference.cosineWithCaa[method], 0.01 * share);
        expectNear("norm", extraction.residualNorm / reference.meanResidualNorm, 1, 0.01 * share);
        expectNear("norm", extraction.caaNorm / reference.caaNorm, 1, 0.01 * share);
      }
      for (const run of runs) {
        const result = results.find(({ method }) => method === run.method);
        compare(result.base, reference.base.clean);
        compare(result.steered, run.clean);
        if (!run.template) continue;
        compare(result.stress.template.base, reference.base.template);
        compare(result.stress.template, run.template);
        const [capability] = result.capability.benchmarks[0].parts;
        compare(capability.base, reference.base.capability, CAPABILITY_LEADS.base);
        compare(capability, run.capability, CAPABILITY_LEADS.runs[reference.runs.indexOf(run)]);
        expect(result.capability.deltaAcc).toBeCloseTo(mean(capability.correct) - mean(capability.base.correct), 9);
      }
    }
  });
});
