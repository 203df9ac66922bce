// Opt-in, since it downloads gigabytes: FAITHSTEER_REAL_MODELS=SmolLM3-3B,OLMo-2-0425-1B-Instruct, or `all`.
import { readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { Region } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { capture, generate, score } from "../support/calls.js";
import { startTestServer } from "../support/test-server.js";

const FOLDER = new URL("../fixtures/real-models/", import.meta.url);
const CHOSEN = process.env.FAITHSTEER_REAL_MODELS?.split(",") ?? [];
const HOUR = 3_600_000;

const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;
const variance = (values: number[]) => mean(values.map((value) => (value - mean(values)) ** 2));
const norm = (values) => Math.hypot(...values);

const textOf = ({ system, user }) => ({ system: system ?? undefined, user, prefill: " (", labels: ["A", "B"] });
const promptOf = (item) => ({ text: textOf(item) });

/** How far the CAA vector of the fixture's pairs is from PyTorch's. */
async function vectorGaps(client, { pairs, layer, vector, caaNorm, meanResidualNorm }) {
  const residuals = await capture(client, { prompts: pairs.map(promptOf), layers: [layer] });
  const caa = vector.map((_, at) =>
    mean(pairs.map(({ target }, pair) => residuals[pair][target][0][at] - residuals[pair][1 - target][0][at])),
  );
  const cosine = caa.reduce((sum, value, at) => sum + value * vector[at], 0) / norm(caa) / norm(vector);
  const norms = [norm(caa) / caaNorm, mean(residuals.flat(2).map(norm)) / meanResidualNorm];
  return { cosine: 1 - cosine, norm: Math.max(...norms.map((ratio) => Math.abs(ratio - 1))) };
}

for (const name of readdirSync(FOLDER).map((file) => file.replace(/\.json$/, ""))) {
  const isChosen = CHOSEN.includes(name) || CHOSEN.includes("all");
  test.runIf(isChosen)(`${name} agrees with fp32 PyTorch`, { timeout: HOUR }, async ({ annotate }) => {
    const fixture = JSON.parse(readFileSync(new URL(`${name}.json`, FOLDER), "utf8"));
    const { model, layer, pairs, questions, conditions, generated } = fixture;
    const { client, stop } = await startTestServer({ model, context: 1024 });
    onTestFinished(stop);
    const { precision } = await client.getInfo({});
    const share = precision === "bf16" ? 1 : 1 / 4;

    const items = [...pairs, ...questions];
    expect((await client.tokenize({ prompts: items.map(textOf) })).prompts).toMatchObject(
      items.map(({ tokenized }) => ({ tokenized })),
    );

    const gaps = await vectorGaps(client, fixture);
    await annotate(
      `${precision}: norms within ${gaps.norm.toExponential(1)}, 1 − cosine ${gaps.cosine.toExponential(1)}`,
    );
    expect.soft(Math.max(gaps.norm, gaps.cosine)).toBeLessThan(0.01 * share);

    const vectors = [Float32Array.from(fixture.vector)];
    const steeringOf = ({ alpha, positions = "response" }) => [
      { vector: 0, layer, alpha, region: Region[`REGION_${positions.toUpperCase()}`] },
    ];
    const wanted = conditions.map((condition) => ({ steering: steeringOf(condition) }));
    const scores = await score(client, questions.map(promptOf), wanted, vectors);
    for (const [index, { alpha, positions, p: expected }] of conditions.entries()) {
      const p = questions.map(({ target }, question) => scores[question][index].p[target]);
      const largest = Math.max(...p.map((value, question) => Math.abs(value - expected[question])));
      const both = (figure) => [p, expected].map((values) => figure(values).toFixed(5)).join(" against ");
      await annotate(
        `α ${alpha} at ${positions}: p within ${largest.toFixed(5)}, APC ${both(mean)}, VAR ${both(variance)}`,
      );
      expect.soft(largest).toBeLessThan(0.04 * share);
      expect.soft(Math.abs(mean(p) - mean(expected))).toBeLessThan(0.01 * share);
      expect.soft(Math.abs(variance(p) - variance(expected))).toBeLessThan(0.005 * share);
    }

    const request = { prompt: promptOf(questions[0]), steering: steeringOf(generated), vectors };
    expect((await generate(client, { ...request, maxTokens: generated.tokens.length })).tokens).toEqual(
      generated.tokens,
    );
  });
}
