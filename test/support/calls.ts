import { Metadata } from "nice-grpc";
import { bytesToFloats, floatsToBytes } from "../../proto/float32.js";

export const textPrompt = (user: string) => ({ text: { user, prefill: " (", labels: ["A", "B"] } });

/** Collects a Score call: for each prompt and condition, the labels' probabilities and any residuals. */
export async function score(client, prompts, conditions, vectors: Float32Array[] = [], options = {}) {
  const all = [];
  for await (const response of client.score({ prompts, conditions, vectors: vectors.map(floatsToBytes) }, options)) {
    all[response.promptIndex] = response.scores.map(({ logProbs, optionMass, residuals }) => ({
      p: logProbs.map(Math.exp),
      optionMass,
      residuals: residuals.map(bytesToFloats),
    }));
  }
  return all;
}

/** Collects a Generate call. */
export async function generate(client, { vectors = [], ...request }, options = {}) {
  const whole = { text: "", tokens: [], finish: 0 };
  for await (const part of client.generate({ ...request, vectors: vectors.map(floatsToBytes) }, options)) {
    Object.assign(whole, { text: whole.text + part.text, finish: part.finishReason }).tokens.push(part.token);
  }
  return whole;
}

/** Call options that make a call another client's. */
export const asClient = (name: string, more = {}) => ({ metadata: Metadata({ "faithsteer-client": name }), ...more });

/** Collects a Capture call: for each prompt, label and layer, a residual. */
export async function capture(client, { vectors = [], ...request }) {
  const all = [];
  for await (const { promptIndex, activations } of client.capture({
    ...request,
    vectors: vectors.map(floatsToBytes),
  })) {
    all[promptIndex] = activations.map(({ residuals }) => residuals.map(bytesToFloats));
  }
  return all;
}

/** Collects any stream of responses. */
export async function collect(responses) {
  const all = [];
  for await (const response of responses) all.push(response);
  return all;
}
