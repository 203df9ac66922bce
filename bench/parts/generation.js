import { range, sum } from "../../dist/client/base/numbers.js";
import { BenchError } from "../bench-error.js";
import { interleave, summarise } from "../measure.js";
import { against, printSection, withSpread } from "../report.js";
import { withPlainModel } from "../sides/plain-llama.js";
import { withResidualNorm } from "../sides/send-passes.js";
import { withServer } from "../sides/server.js";
import { syntheticConditions } from "../synthetic.js";

const STREAMS = 16;
// A task that no model finishes early, and steering too weak to derail it.
export const PROMPT = { user: "Count from 1 to 1000.", prefill: "1, 2, 3, 4, 5, 6," };
export const ALPHA = 0.05;
/** Streams start and end a step or two apart. These tokens at each end are not timed, so that all steps are full. */
const UNTIMED_TOKENS = 2;

export async function generation(bench) {
  const { model, prompt } = await withServer(bench, async (server) => {
    const [{ tokenized }] = (await server.client.tokenize({ prompts: [PROMPT] })).prompts;
    return { model: await withResidualNorm(server, [{ tokenized }]), prompt: tokenized };
  });
  const samples = await withPlainModel(bench, (plain) => {
    const sides = {
      FaithSteer: () => withServer(bench, ({ client }) => steeredStreams(client, model, prompt, bench.newTokens)),
      "no tap": async () => plainStreams(plain, prompt, bench.newTokens),
    };
    return interleave(sides, bench.repeats);
  });
  const [ours, plain] = [samples.FaithSteer, samples["no tap"]].map((side) => summarise(side, "rate"));
  printSection(
    "Generation",
    [
      ["Side", "Tokens a second", "Share of the rate with no tap", "Target"],
      ["llama.cpp with no tap", withSpread(plain)],
      ["FaithSteer", withSpread(ours), ...against(ours.median / plain.median, { atLeast: bench.generationTarget })],
    ],
    `${STREAMS} streams, each with its own vector, and ${bench.newTokens} timed tokens a stream.`,
  );
}

async function steeredStreams(client, model, tokenized, timedTokens) {
  const maxTokens = timedTokens + 1 + 2 * UNTIMED_TOKENS;
  const rates = range(STREAMS).map(async (stream) => {
    const own = { vector: `stream ${stream}`, layer: model.layerCount >> 1, alpha: ALPHA };
    const { conditions, vectors } = syntheticConditions(model, [own]);
    const request = { prompt: { tokenized }, steering: conditions[0].steering, vectors, maxTokens };
    const times = [];
    for await (const _ of client.generate(request)) times.push(performance.now());
    if (times.length < maxTokens) {
      throw new BenchError(`A stream ended after ${times.length} of ${maxTokens} tokens. Give fewer --new-tokens.`);
    }
    return (1000 * timedTokens) / (times[UNTIMED_TOKENS + timedTokens] - times[UNTIMED_TOKENS]);
  });
  return { rate: sum(await Promise.all(rates)) };
}

/** It computes every step's logits, but spends nothing on sampling. */
function plainStreams({ withContext }, { tokens }, timedTokens) {
  const cells = tokens.length + STREAMS * (UNTIMED_TOKENS + timedTokens);
  return withContext({ rows: Math.max(STREAMS, tokens.length), cells, sequences: STREAMS }, (context) => {
    const last = tokens.length - 1;
    context.decode(tokens.length, (row) => ({
      token: tokens[row],
      position: row,
      sequence: 0,
      isOutput: row === last,
    }));
    for (const sequence of range(STREAMS - 1, 1)) context.fork(0, sequence);
    const step = (position) => {
      context.decode(STREAMS, (sequence) => ({ token: tokens[sequence % last], position, sequence, isOutput: true }));
      context.wait();
    };
    range(UNTIMED_TOKENS, tokens.length).forEach(step);
    const start = performance.now();
    range(timedTokens, tokens.length + UNTIMED_TOKENS).forEach(step);
    return { rate: (1000 * STREAMS * timedTokens) / (performance.now() - start) };
  });
}
