import { bytesToFloats, floatsToBytes } from "../../proto/float32.js";

export const textPrompt = (user: string) => ({ text: { user, prefill: " (", labels: ["A", "B"] } });

/** Collects a Score call: for each prompt and condition, the labels' probabilities and any residuals. */
export async function score(client, prompts, conditions, vectors: Float32Array[] = []) {
  const all = [];
  for await (const response of client.score({ prompts, conditions, vectors: vectors.map(floatsToBytes) })) {
    all[response.promptIndex] = response.scores.map(({ logProbs, optionMass, residuals }) => ({
      p: logProbs.map(Math.exp),
      optionMass,
      residuals: residuals.map(bytesToFloats),
    }));
  }
  return all;
}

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
