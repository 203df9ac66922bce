import { onTestFinished } from "vitest";
import { Operation, Region } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { generate, score } from "../support/calls.js";
import { startTestServer } from "../support/test-server.js";
import { type Files, folderWith } from "./scratch.js";
import { seeded, TINY } from "./tiny-checkpoint.js";

const { layer, alpha, tail } = TINY.steering;
const VECTOR_NAMES = ["vector", "other"];
const RESIDUAL_LAYER = 2;

export const VECTORS = VECTOR_NAMES.map((name) => seeded(name, [64]));

export const tokenPrompt = (length: number = TINY.tokens.length) => ({
  tokenized: { tokens: TINY.tokens.slice(0, length), responseStart: length - tail, labelTokens: TINY.labels },
});

export async function serve(files: Files, options = {}) {
  const server = await startTestServer({ model: folderWith(files), precision: "f32", threads: 1, ...options });
  onTestFinished(server.stop);
  return server;
}

/** One of the fixture's conditions, as the wire has it. */
export function steeringOf(interventions) {
  return interventions.map(({ operation, layer, alpha, positions, vector, keepNorm }) => ({
    vector: VECTOR_NAMES.indexOf(vector),
    layer,
    alpha,
    operation: Operation[`OPERATION_${operation.toUpperCase()}`],
    region: Region[`REGION_${positions.toUpperCase()}`],
    keepNorm,
  }));
}

/** Of one prompt, unsteered and steered: the largest gap in a log-probability, and in a residual as a share of its length. */
export async function promptGaps(client, { unsteered, steered }) {
  const steering = [{ vector: 0, layer, alpha, region: Region.REGION_RESPONSE }];
  const conditions = [[], steering].map((steering) => ({ steering, residualLayers: [RESIDUAL_LAYER] }));
  const [scores] = await score(client, [tokenPrompt()], conditions, VECTORS);
  const expected = [unsteered, steered];
  const residualGaps = expected.map(({ lastResidual }, index) => {
    const [residual] = scores[index].residuals;
    return Math.hypot(...lastResidual.map((value, at) => value - residual[at])) / Math.hypot(...lastResidual);
  });
  const logProbs = expected.map(({ logProbs }) => logProbs);
  return { logProb: logProbGap(scores, logProbs), residual: Math.max(...residualGaps) };
}

/** The largest gap in a log-probability, over prompts of unequal length under every condition, in one call. */
export async function batchGap(client, { batch }) {
  const conditions = TINY.conditions.map((interventions) => ({ steering: steeringOf(interventions) }));
  const scores = await score(client, TINY.lengths.map(tokenPrompt), conditions, VECTORS);
  return logProbGap(scores.flat(), batch.flat());
}

/** Greedy answers under several conditions, side by side, each as long as Transformers' was before a near-tie. */
export function generateLike(client, { generated }) {
  const { length, conditions, tokens: maxTokens } = TINY.generation;
  return Promise.all(
    conditions.map(async (condition, index) => {
      const steering = steeringOf(TINY.conditions[condition]);
      const { tokens } = await generate(client, { prompt: tokenPrompt(length), steering, vectors: VECTORS, maxTokens });
      return tokens.slice(0, generated[index].length);
    }),
  );
}

function logProbGap(scores, expected: number[][]) {
  return Math.max(
    ...expected.flatMap((values, index) =>
      values.map((value, label) => Math.abs(value - Math.log(scores[index].p[label]))),
    ),
  );
}
