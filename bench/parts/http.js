import { join } from "node:path";
import { range, sum } from "../../dist/client/base/numbers.js";
import { saveVector } from "../../dist/client/index.js";
import { bytesToFloats } from "../../dist/proto/float32.js";
import { BenchError } from "../bench-error.js";
import { interleave, summarise, timed } from "../measure.js";
import { against, printSection, withSpread } from "../report.js";
import { withResidualNorm } from "../sides/send-passes.js";
import { withServer } from "../sides/server.js";
import { syntheticConditions } from "../synthetic.js";
import { ALPHA, PROMPT } from "./generation.js";

const STREAMS = 32;
const TARGET = { atLeast: 0.9 };

/** The same streams from one server, over gRPC and over HTTP, timed from the first request to the last token. */
export async function http(bench) {
  const model = await withServer(bench, (server) => withResidualNorm(server, [{ text: PROMPT }]));
  const layer = model.layerCount >> 1;
  const streams = await Promise.all(
    range(STREAMS).map(async (index) => {
      const name = `stream-${index}`;
      const { conditions, vectors } = syntheticConditions(model, [{ vector: name, layer, alpha: ALPHA }]);
      const [{ steering }] = conditions;
      const file = join(bench.scratch, `${name}.safetensors`);
      await saveVector(file, {
        task: "*",
        method: name,
        layer,
        alpha: steering[0].alpha,
        values: bytesToFloats(vectors[0]),
      });
      return { name, file, steering, vectors };
    }),
  );
  const serverFlags = ["--http-port=0", ...streams.map(({ file }) => `--vector=${file}`)];
  const samples = await withServer({ ...bench, serverFlags }, async (server) => {
    const side = (write) => async () => {
      const { seconds, value } = await timed(() =>
        Promise.all(streams.map((one) => write(server, one, bench.newTokens))),
      );
      return { rate: sum(value) / seconds };
    };
    const sides = { gRPC: side(overGrpc), HTTP: side(overHttp) };
    // Both sides then find the prompts in the cache.
    await Promise.all(streams.map((one) => overGrpc(server, one, 1)));
    return interleave(sides, bench.repeats);
  });
  const [grpc, ours] = [samples.gRPC, samples.HTTP].map((side) => summarise(side, "rate"));
  printSection(
    "HTTP",
    [
      ["Side", "Tokens a second", "Share of gRPC's rate", "Target"],
      ["gRPC", withSpread(grpc)],
      ["Streamed chat completions", withSpread(ours), ...against(ours.median / grpc.median, TARGET)],
    ],
    `${STREAMS} streams, each with its own vector and up to ${bench.newTokens} tokens.`,
  );
}

async function overGrpc({ client }, { steering, vectors }, maxTokens) {
  let tokens = 0;
  for await (const _ of client.generate({ prompt: { text: PROMPT }, steering, vectors, maxTokens })) tokens++;
  return tokens;
}

async function overHttp({ url }, { name }, maxTokens) {
  const messages = [
    { role: "user", content: PROMPT.user },
    { role: "assistant", content: PROMPT.prefill },
  ];
  const request = { model: name, messages, continue_final_message: true, max_tokens: maxTokens, temperature: 0 };
  const response = await fetch(`${url}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ ...request, stream: true, stream_options: { include_usage: true } }),
  });
  const text = await response.text();
  if (!text.endsWith("data: [DONE]\n\n")) throw new BenchError(`A stream failed: ${text.slice(-300)}`);
  const events = text.split("\n\n").slice(0, -2);
  return events.map((event) => JSON.parse(event.slice("data: ".length))).at(-1).usage.completion_tokens;
}
