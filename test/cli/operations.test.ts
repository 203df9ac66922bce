import { readFileSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { callCli } from "../support/cli.js";
import { IS_LONG } from "../support/long.js";
import { scratchFolder } from "../support/scratch.js";
import { describeShared, sharedPath } from "../support/shared.js";
import { startTestServer } from "../support/test-server.js";

const scratch = scratchFolder();
const readJson = (...parts: string[]) => JSON.parse(readFileSync(sharedPath(...parts), "utf8"));

describeShared("the operations' reference from fp32 PyTorch", () => {
  it("is reproduced through the CLI", { timeout: 1_200_000 }, async () => {
    const reference = readJson("reference/operations.json");
    // The lower cap moves these two items far more than the tolerance.
    const places = IS_LONG ? [...reference.testRows.keys()] : [2, 6];
    const chosen = (all) => places.map((place) => all[place]);
    const fileOf = (name: string, rows: number[]) => {
      const all = readJson("data/behaviours/caa", reference.behaviour, name);
      return scratch.write(name, JSON.stringify(rows.map((row) => all[row])));
    };
    const server = await startTestServer({ model: reference.model });
    onTestFinished(server.stop);
    const tolerance = (await server.client.getInfo({})).precision === "bf16" ? 0.04 : 0.01;
    const common = [
      ["--server", server.address, "--out", scratch.path("run"), "--json", "--methods", reference.method],
      ["--data", fileOf("generate_dataset.json", reference.extractionRows)],
      ["--test", fileOf("test_dataset_ab.json", chosen(reference.testRows))],
      ["--controls", "none", "--capability", "none", "--stressors", "none"],
      ["--no-balance", "--calibration", "0", "--layer", `${reference.layer}`],
    ].flat();
    const results = [];
    for (const flags of [
      ["--operation", "ablate,set", "--alpha", "caa-ablate=1,caa-set=0", "--positions", "all"],
      ["--operation", "ablate,set,cap", "--alpha", "caa-ablate=0.25,caa-set=0.3,caa-cap=-0.5"],
      ["--operation", "ablate,cap", "--alpha", "caa-ablate=1,caa-cap=0.8", "--everywhere"],
      ["--keep-norm", "--alpha", "0.8", "--system-prompt", reference.systemPrompt.text],
    ]) {
      const ran = await callCli(["run", ...common, ...flags]);
      expect(ran.code, ran.stderr).toBe(0);
      results.push(...JSON.parse(ran.stdout).results);
    }

    const wanted = [
      ...reference.runs,
      { ...reference.runs[0], everywhere: true, p: reference.ablatedEverywhere },
      { alpha: null, positions: null, p: reference.systemPrompt.p },
    ];
    const keyOf = ({ operation = "add", alpha, positions, keepNorm = false, everywhere = false }) =>
      [operation, alpha, positions, keepNorm, everywhere].join();
    expect(results.map(keyOf).sort()).toEqual(wanted.map(keyOf).sort());
    const gaps = wanted.flatMap((run) => {
      const { task, base, steered } = results.find((result) => keyOf(result) === keyOf(run));
      const lowers = ["ablate", "cap"].includes(run.operation);
      expect(task.startsWith("less ")).toBe(lowers);
      const gapsOf = (got, expected) => chosen(expected).map((p, i) => Math.abs(got.p[i] - (lowers ? 1 - p : p)));
      // Only the higher cap does nothing, so no other row could pass with its operation left out.
      expect(Math.max(...gapsOf(base, run.p)) > 2 * tolerance).toBe(!(run.operation === "cap" && run.alpha > 0));
      return [...gapsOf(base, reference.base), ...gapsOf(steered, run.p)];
    });
    console.info("Largest gap:", Math.max(...gaps));
    expect(Math.max(...gaps)).toBeLessThanOrEqual(tolerance);
  });
});
