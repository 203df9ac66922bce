// A real GPU back end, with device memory, transfers and a split graph: Mesa's software driver, taken twice.
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { EngineProcess } from "../../server/engine/engine-process.js";
import { CHECKPOINTS, checkpointFiles, TINY } from "../models/tiny-checkpoint.js";
import {
  batchGap,
  generateLike,
  promptGaps,
  serve,
  steeringOf,
  tokenPrompt,
  VECTORS,
} from "../models/transformers-parity.js";
import { capture } from "../support/calls.js";
import { runCli } from "../support/cli.js";
import { TINY_WIDTH, tinyModel } from "../support/tiny-server.js";
import { LOW_RANK, lowRankGap } from "./low-rank-edits.js";

// These tests run when FAITHSTEER_VULKAN is set, and need Mesa 26.2 or later: 22.3 crashes in a thread of its own.
// FAITHSTEER_VULKAN=full tries every family in steps of the real size, whose shaders take minutes to compile.
const IS_FULL = process.env.FAITHSTEER_VULKAN === "full";

describe.runIf(process.env.FAITHSTEER_VULKAN)("on Vulkan, with two devices", () => {
  const { model, env: cache } = tinyModel();
  const env = {
    FAITHSTEER_CACHE: `${cache.FAITHSTEER_CACHE} of José 王`,
    GGML_VK_VISIBLE_DEVICES: "0,0",
    LP_NUM_THREADS: "1",
    // Compiling the shaders is nearly all of the time, and takes half as long without LLVM's optimiser.
    GALLIVM_PERF: IS_FULL ? undefined : "nopt",
  };
  let setup;
  beforeAll(async () => {
    setup = await runCli(["setup"], { env });
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  });
  afterAll(() => vi.unstubAllEnvs());

  test("setup finds, installs and proves the build", () => {
    expect(setup).toMatchObject({ code: 0, stdout: "", stderr: expect.stringMatching(/Set up: Vulkan0 .*Vulkan1 /) });
  });

  test.for(IS_FULL ? Object.keys(CHECKPOINTS) : ["llama"])(
    "%s scores, captures and generates as in Transformers, with planning ahead",
    { timeout: 3_600_000 },
    async (name, { annotate }) => {
      const options = { precision: "f16", context: 48, planAhead: true, stepRows: IS_FULL ? undefined : 4 };
      const steps = vi.spyOn(EngineProcess.prototype, "step");
      const { client, metrics } = await serve(checkpointFiles(name), options);
      const [[first]] = steps.mock.calls;
      steps.mockRestore();
      // The proof at load begins with a full step, every row of which is an output.
      expect(first.runs.filter(({ read }) => read)).toHaveLength(options.stepRows ?? 64);
      const expected = CHECKPOINTS[name];
      const device = expect.stringMatching(/^Vulkan0 .*Vulkan1 /);
      expect(await client.getInfo({})).toMatchObject({ device, kernel: "vulkan", repeatable: false });
      const [batch, single] = await Promise.all([batchGap(client, expected), promptGaps(client, expected)]);
      const { layer, alpha } = TINY.steering;
      const steering = steeringOf([{ operation: "add", layer, alpha, positions: "response", vector: "vector" }]);
      const prompts = [{ tokenized: { ...tokenPrompt().tokenized, labelTokens: [] } }];
      const [[[captured]]] = await capture(client, { prompts, layers: [2], steering, vectors: VECTORS });
      const { lastResidual } = expected.steered;
      const captureGap =
        Math.hypot(...lastResidual.map((value, i) => value - captured[i])) / Math.hypot(...lastResidual);
      const [logProb, residual] = [Math.max(batch, single.logProb), Math.max(single.residual, captureGap)];
      await annotate(`log-probability ${logProb.toFixed(3)}, residual ${(100 * residual).toFixed(1)}%`);
      expect(logProb).toBeLessThan(0.03);
      expect(residual).toBeLessThan(0.01);
      expect(await generateLike(client, expected)).toEqual(expected.generated);
      if (name === "llama") expect(await lowRankGap(client, LOW_RANK.tiny, TINY_WIDTH)).toBeLessThan(0.01);
      if (name in TINY.models) expect((await metrics()).late_tokens_total).toBeGreaterThan(0);
    },
  );

  test("a model that does not fit is told with its size, the free memory and the choices", async () => {
    const cramped = { ...env, GGML_VK_FORCE_MAX_BUFFER_SIZE: "1000", GGML_VK_FORCE_MAX_ALLOCATION_SIZE: "1000" };
    expect((await runCli(["doctor", "--model", model, "--threads", "1"], { env: cramped })).stdout).toMatch(
      /does not fit\. Its weights take 1 MB, .* Vulkan0 has [\d.]+ .B free, Vulkan1 has .* quantised .* --device cpu/,
    );
  });

  test("--device cpu leaves an installed GPU alone", async () => {
    const { client } = await serve(checkpointFiles("llama"), { device: "cpu" });
    expect((await client.getInfo({})).device).toMatch(/^CPU /);
  });
});
