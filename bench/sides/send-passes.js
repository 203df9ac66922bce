import pLimit from "p-limit";
import { norm } from "../../dist/client/base/algebra.js";
import { mean } from "../../dist/client/base/numbers.js";
import { bytesToFloats } from "../../dist/proto/float32.js";
import { timed } from "../measure.js";
import { cutIntoCalls, syntheticConditions, syntheticPrompts } from "../synthetic.js";

const CALLS_IN_FLIGHT = 4;

/** Sends a call, and leaves its responses on it, by prompt. */
async function answer(client, call) {
  call.responses = [];
  for await (const response of client[call.method](call.request)) call.responses[response.promptIndex] = response;
}

/** Times stages, each a list of calls, one after the other as a run sends them. */
export async function sendPasses({ client, info, metric }, stages) {
  // A peer is timed warm, so the server is too, on tokens that it will not meet again.
  const prompts = syntheticPrompts(info, { name: "warm-up", count: 1, system: 0, own: 16 });
  const conditions = syntheticConditions(info, [{ optionMass: true }, { vector: "warm-up", layer: 0, alpha: 1 }]);
  await answer(client, { method: "score", request: { prompts, ...conditions } });

  const before = await metric("decoded_tokens_total");
  const limit = pLimit(CALLS_IN_FLIGHT);
  const { seconds } = await timed(async () => {
    for (const calls of stages) await limit.map(calls, (call) => answer(client, call));
  });
  return { seconds, tokens: (await metric("decoded_tokens_total")) - before };
}

/** The model's info, with the residual's length at its middle block, of which α is a share. */
export async function withResidualNorm({ client, info }, prompts) {
  const request = { prompts: prompts.slice(0, 1), layers: [info.layerCount >> 1] };
  const [call] = cutIntoCalls({ method: "capture", request });
  await answer(client, call);
  const lengths = call.responses[0].activations.map(({ residuals }) => norm(bytesToFloats(residuals[0])));
  return { ...info, residualNorm: mean(lengths) };
}
