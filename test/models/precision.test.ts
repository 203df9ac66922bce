// The default precision against fp32 PyTorch, from extraction to steered scores. test/oracles/precision.py has the method.
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { floatsToBytes } from "../../proto/float32.js";
import { Region } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { capture, collect } from "../support/calls.js";
import { IS_LONG } from "../support/long.js";
import { startTestServer } from "../support/test-server.js";

// FAITHSTEER_REFERENCE=default checks the 1.7B model, which takes 5 to 15 minutes of one core.
const SIZE = process.env.FAITHSTEER_REFERENCE === "default" ? "1.7B" : "135M";
const mean = (values: number[]) => values.reduce((a, b) => a + b) / values.length;
const variance = (values: number[]) => mean(values.map((value) => value ** 2)) - mean(values) ** 2;
const promptOf = ({ user, options }) => ({ text: { user, prefill: " (", labels: [..."ABCDE"].slice(0, options) } });

test.runIf(IS_LONG)(
  `on SmolLM2-${SIZE}, 200 items of 2 to 5 options are within the bounds`,
  { timeout: 7_200_000 },
  async () => {
    const fixture = new URL(`../fixtures/precision/SmolLM2-${SIZE}-Instruct.json`, import.meta.url);
    const { model, layer, alphas, pairs, items } = JSON.parse(readFileSync(fixture, "utf8"));
    const { client, stop } = await startTestServer({ model, context: 2048 });
    onTestFinished(stop);

    const captured = await capture(client, { prompts: pairs.map(promptOf), layers: [layer] });
    const sides = pairs.map(({ target, other }, index) => [target, other].map((label) => captured[index][label][0]));
    const caa = sides[0][0].map((_, i) => mean(sides.map(([right, wrong]) => right[i] - wrong[i])));
    const scale = mean(sides.flat().map((residual) => Math.hypot(...residual))) / Math.hypot(...caa);
    const conditions = alphas.map((alpha) => ({
      steering: [{ layer, alpha: alpha * scale, region: Region.REGION_RESPONSE }],
    }));
    const responses = await collect(
      client.score({ prompts: items.map(promptOf), conditions, vectors: [floatsToBytes(caa)], oneOff: true }),
    );

    const both = responses.map(({ promptIndex, scores }) => {
      const { target, p } = items[promptIndex];
      return [scores.map(({ logProbs }) => Math.exp(logProbs[target])), p];
    });
    const varOf = (side: number, at: number) => variance(both.map((item) => item[side][at] - item[side][0]));
    const gaps = {
      p: Math.max(...both.flatMap(([got, wanted]) => got.map((p, at) => Math.abs(p - wanted[at])))),
      var: Math.max(...alphas.map((_, at) => Math.abs(varOf(0, at) - varOf(1, at)))),
    };
    const { precision, kernel } = await client.getInfo({});
    console.info(`Largest gaps in ${precision} on ${kernel}:`, gaps);
    expect(both).toHaveLength(200);
    expect(gaps.p).toBeLessThan(precision === "bf16" ? 0.04 : 0.01);
    expect(gaps.var).toBeLessThan(precision === "bf16" ? 0.005 : 0.00125);
  },
);
