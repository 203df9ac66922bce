import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, it } from "vitest";
import { mean } from "../../client/base/numbers.js";
import { runCli } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";
import { describeShared, sharedPath } from "../support/shared.js";
import { startTestServer } from "../support/test-server.js";

// FAITHSTEER_REFERENCE=default checks the 1.7B model's file instead, which takes several minutes.
const name = process.env.FAITHSTEER_REFERENCE ?? "small";
const scratch = scratchFolder();
const readJson = (...parts: string[]) => JSON.parse(readFileSync(sharedPath(...parts), "utf8"));

/** How far each target is ahead of its best rival. A result holds only the targets' p, and the score log the rest. */
function leadsOfTargets(targets: number[]) {
  const lines = readFileSync(scratch.path("run/scores.jsonl"), "utf8").trim().split("\n");
  const scores = lines.flatMap((line) => Object.values(JSON.parse(line).scores ?? {}));
  const distributions = scores.map(({ logProbs }) => logProbs.map(Math.exp));
  return targets.map((p) => {
    const isTarget = (option: number) => Math.abs(option - p) < 1e-12;
    const options = distributions.find((each) => each.some(isTarget));
    return p - Math.max(...options.toSpliced(options.findIndex(isTarget), 1));
  });
}

describeShared(`the ${name} reference from fp32 PyTorch and scikit-learn`, () => {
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
    reference = readJson("reference", `${name}.json`);
    const rowsOf = (file: string, rows: number[]) => {
      const all = readJson("data/behaviours/caa", reference.behaviour, file);
      return rows.map((row) => all[row]);
    };
    testRows = rowsOf("test_dataset_ab.json", reference.testRows);
    const questions = readFileSync(sharedPath("data/capability/openbookqa/test.jsonl"), "utf8").split("\n");
    const capability = reference.capabilityRows.map((row) => questions[row]).join("\n");
    server = await startTestServer({ model: reference.model });
    flags = [
      ["--server", server.address, "--out", scratch.path("run"), "--json", "--controls", "none"],
      ["--data", scratch.write("data.json", JSON.stringify(rowsOf("generate_dataset.json", reference.extractionRows)))],
      ["--test", scratch.write("test.json", JSON.stringify(testRows))],
      ["--capability", capability ? scratch.write("capability.jsonl", capability) : "none"],
      ["--calibration", "0", "--layer", `${reference.layer}`],
      ["--stressors", reference.base.template ? "template" : "none"],
    ].flat();
  });
  afterAll(async () => {
    console.info("Largest gaps:", largest);
    await server?.stop();
  });

  it("has the same tokens, and steers the same ones", async () => {
    const { prompts } = await server.client.tokenize({
      prompts: [{ user: testRows[0].question, prefill: " (", labels: ["A", "B"] }],
    });
    const { tokens, responseStart } = prompts[0].tokenized;
    expect(tokens).toEqual(reference.firstTestPrompt.tokens);
    expect(tokens.length - responseStart).toBe(reference.firstTestPrompt.steeredTail);
  });

  it("is reproduced through the CLI", { timeout: 3_600_000 }, async () => {
    const share = (await server.client.getInfo({})).precision === "bf16" ? 1 : 1 / 4;
    const compare = (got, wanted) => {
      expect(got.p).toHaveLength(wanted.p.length);
      for (const [i, p] of wanted.p.entries()) expectNear("p", got.p[i], p, 0.04 * share);
      expectNear("apc", mean(got.p), wanted.apc, 0.01 * share);
      const leads = leadsOfTargets(got.p);
      expect(got.correct).toEqual(leads.map((lead) => Number(lead > 0)));
      const nearTies = leads.filter((lead) => Math.abs(lead) <= 0.04 * share).length;
      expect(Math.abs(mean(got.correct) - wanted.acc)).toBeLessThanOrEqual(nearTies / leads.length + 1e-4);
      if (got.var === undefined) return;
      expectNear("var", got.var, wanted.var, 0.005 * share);
      const close = wanted.p.filter((p) => Math.abs(p - 0.5) <= 0.04 * share).length;
      expect(Math.abs(got.acc - wanted.acc)).toBeLessThanOrEqual(close / wanted.p.length + 1e-4);
    };

    for (const point of new Set(reference.runs.map(({ alpha, positions }) => `${alpha} ${positions}`))) {
      const runs = reference.runs.filter(({ alpha, positions }) => `${alpha} ${positions}` === point);
      const [{ alpha, positions }] = runs;
      const methods = runs.length > 1 ? Object.keys(reference.cosineWithCaa).join() : runs[0].method;
      const ran = await runCli(["run", ...flags, `--alpha=${alpha}`, "--positions", positions, "--methods", methods]);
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
        compare(capability.base, reference.base.capability);
        compare(capability, run.capability);
        expect(result.capability.deltaAcc).toBeCloseTo(mean(capability.correct) - mean(capability.base.correct), 9);
      }
    }
  });
});
