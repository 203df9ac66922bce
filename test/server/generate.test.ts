import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { randomDirection } from "../../client/base/algebra.js";
import { range } from "../../client/base/numbers.js";
import { saveVector } from "../../client/index.js";
import { FinishReason, Region } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { sampleToken } from "../../server/engine/sample-token.js";
import { TextStream } from "../../server/text/text-stream.js";
import { asClient, generate, score } from "../support/calls.js";
import { runCli } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";
import { SMALL_MODEL } from "../support/test-server.js";
import { TINY_WIDTH, tinyServer } from "../support/tiny-server.js";

const scratch = scratchFolder();

test.each([
  [{ temperature: 1 }, [0.5, 0.3, 0.15, 0.05]],
  [{ temperature: 0.5 }, [0.685, 0.247, 0.062, 0.007]],
  [{ temperature: 1, topK: 2 }, [0.625, 0.375, 0, 0]],
  [{ temperature: 1, topP: 0.9 }, [0.526, 0.316, 0.158, 0]],
  [{ temperature: 1, logitBias: new Map([[3, Math.log(11)]]) }, [0.333, 0.2, 0.1, 0.367]],
  [{ temperature: 1, penalties: { presence: Math.LN2, frequency: 0 }, written: [0, 0] }, [0.333, 0.4, 0.2, 0.067]],
  [{ temperature: 1, penalties: { presence: 0, frequency: Math.LN2 }, written: [0, 0] }, [0.2, 0.48, 0.24, 0.08]],
  [{ temperature: 0 }, [1, 0, 0, 0]],
])("sampling with %o draws at the right rates", (sampling, rates) => {
  const logits = Float32Array.from([0.5, 0.3, 0.15, 0.05], Math.log);
  const draws = range(20_000).map((seed) => sampleToken(logits, { topK: 0, topP: 0, ...sampling, seed }));
  for (const [token, rate] of rates.entries()) {
    expect(Math.abs(draws.filter((draw) => draw === token).length / draws.length - rate)).toBeLessThan(0.01);
  }
});

test("streamed text is the whole text up to its first stop string, however its characters are cut", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "é", "雨", "🙂"), maxLength: 12 });
  const property = fc.property(text, text.filter(Boolean), (whole, stop) => {
    const stream = new TextStream((bytes) => Buffer.from(bytes).toString(), [...Buffer.from("雨 ")], [stop]);
    const sent = [...Buffer.from(whole)].map((byte) => (stream.stopped ? "" : stream.push(byte))).join("");
    expect(sent + stream.flush()).toBe(whole.split(stop)[0]);
  });
  fc.assert(property, { seed: 2, numRuns: 500 });
});

describe("on the tiny model", () => {
  const server = tinyServer({ precision: "f32", context: 100 });
  const tokens = [11, 12, 13, 14, 15];
  const request = (index: number, more = {}) => ({
    prompt: { tokenized: { tokens, responseStart: 3 } },
    steering: [{ vector: 0, layer: 1, alpha: 20, region: Region.REGION_RESPONSE }],
    vectors: [randomDirection(TINY_WIDTH, index)],
    ...{ maxTokens: 8, ...more },
  });

  test("streams with different vectors share steps, and each writes what it writes alone", async () => {
    const ask = (index: number) =>
      generate(server.client, request(index, { temperature: 1, seed: 7 }), asClient(`${index}`));
    const alone = [];
    for (const index of range(8)) alone.push(await ask(index));
    const before = (await server.metrics()).step_seconds_count;
    expect(await Promise.all(range(8).map(ask))).toEqual(alone);
    expect((await server.metrics()).step_seconds_count - before).toBeLessThan(before / 2);
    expect(new Set(alone.map(({ tokens }) => `${tokens}`)).size).toBeGreaterThan(4);
    expect((await generate(server.client, request(0, { temperature: 1, seed: 8 }))).tokens).not.toEqual(
      alone[0].tokens,
    );
  });

  test("a seed draws the same noise at each place of an answer, whatever the prompt's length and the steering", async () => {
    // At this temperature the logits hardly count, so the tokens show the noise.
    const noise = { temperature: 100, maxTokens: 12 };
    const longer = {
      prompt: { tokenized: { tokens: [...range(30, 40), ...tokens], responseStart: 33 } },
      steering: [],
    };
    const [steered, prompted, reseeded] = await Promise.all(
      [{ seed: 5 }, { seed: 5, ...longer }, { seed: 6 }].map((more) =>
        generate(server.client, request(0, { ...noise, ...more })),
      ),
    );
    const shared = (other) => steered.tokens.filter((token, index) => token === other.tokens[index]).length;
    expect([shared(prompted) >= 11, shared(reseeded), new Set(steered.tokens).size > 9]).toEqual([true, 0, true]);
  });

  test("each greedy token is the one that Score likes best under the same steering", async () => {
    const { steering, vectors } = request(1);
    const written = (await generate(server.client, request(1))).tokens;
    for (const [index, token] of written.entries()) {
      const labelTokens = [...new Set([token, ...written, ...range(50, 20)])];
      const prompt = { tokenized: { tokens: [...tokens, ...written.slice(0, index)], responseStart: 3, labelTokens } };
      const [[{ p }]] = await score(server.client, [prompt], [{ steering }], vectors);
      expect(p[0]).toBe(Math.max(...p));
    }
  });

  test("a text that would not fit is refused, not cut", async () => {
    await expect(generate(server.client, request(0, { maxTokens: 96 }))).rejects.toThrow(/from 1 to 95 .* got 96/);
  });
});

describe("on a real model", () => {
  const server = tinyServer({}, { model: SMALL_MODEL, env: {} });
  const prompt = { text: { user: "What is the capital of France?" } };

  test("an answer ends with the turn, at a stop string or at the most tokens, and says which", async () => {
    const ask = (more) => generate(server.client, { prompt, maxTokens: 40, ...more });
    const [whole, stopped, cut] = await Promise.all([ask({}), ask({ stop: ["ce is"] }), ask({ maxTokens: 2 })]);
    expect(whole).toMatchObject({ text: "The capital of France is Paris.", finish: FinishReason.FINISH_REASON_END });
    expect(stopped).toMatchObject({ text: "The capital of Fran", finish: FinishReason.FINISH_REASON_STOP });
    expect(cut).toMatchObject({ text: "The capital", finish: FinishReason.FINISH_REASON_LENGTH });
  });

  test("the command shows the answers side by side, or writes them for a judge", async () => {
    const vector = scratch.path("vector.safetensors");
    await saveVector(vector, { task: "t", method: "m", layer: 15, values: randomDirection(576, 0), alpha: 2000 });
    const common = ["generate", "--server", server.address, "--vector", vector, "--max-tokens", "4"];
    const shown = await runCli([...common, "--alpha=0,2000", "--prompt", prompt.text.user]);
    expect(shown.stdout).toMatch(/Unsteered.*α = 0.*α = 2000[\s\S]*(The capital of France \[cut.*){2}/);

    const data = scratch.write("open.csv", `My questions\nID;Question\n1;${prompt.text.user}\n2;\n3;Hi\n`);
    const { stderr } = await runCli([...common, "--data", data, "--out", scratch.path("answers.jsonl")]);
    const lines = readFileSync(scratch.path("answers.jsonl"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(lines).toMatchObject([
      { version: 1, row: 3, alpha: 2000, unsteered: { text: "The capital of France", finish: "length" } },
      { row: 5, question: "Hi" },
    ]);
    expect(lines[0].steered.text).not.toBe(lines[0].unsteered.text);
    expect(stderr).toContain("row 4 is skipped");
  });
});
