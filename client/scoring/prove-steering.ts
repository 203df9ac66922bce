import { bytesToFloats } from "../../proto/float32.js";
import type { ConditionScore } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { difference, norm, randomDirection, scaled } from "../base/algebra.js";
import { FaithSteerError } from "../base/errors.js";
import type { Connection } from "../connection/connection.js";
import { type Intervention, steer, UNSTEERED } from "../interventions/intervention.js";
import { toWire } from "../interventions/to-wire.js";
import { PREFILL } from "./prompts.js";

const PROMPT = { text: { user: "Is water wet?\n (A) Yes\n (B) No", prefill: PREFILL, labels: ["A", "B"] } };
// Rounding differs between batches, most in a quantised model.
const NOISE_SHARE = 0.2;
const PATIENCE_SECONDS = 180;

/** Sends a vector through the whole path, and says what it did, or throws if it did not act as it should. */
export async function proveSteering(connection: Connection): Promise<string> {
  const { layerCount, width } = connection.info;
  const layer = layerCount >> 1;
  const deadline = AbortSignal.timeout(1000 * PATIENCE_SECONDS);
  const score = (intervention: Intervention): Promise<ConditionScore> =>
    connection
      .call(async (client, options) => {
        const { vectors, steerings } = toWire([intervention], layerCount);
        const request = {
          prompts: [PROMPT],
          vectors,
          conditions: [{ steering: steerings[0], residualLayers: [layer] }],
        };
        const scores: ConditionScore[] = [];
        for await (const response of client.score(request, options)) scores.push(...response.scores);
        return scores[0];
      }, deadline)
      .catch((error) => {
        if (!deadline.aborted) throw error;
        throw new FaithSteerError(`No score came in ${PATIENCE_SECONDS} s. Start the server again, and see its log.`);
      });
  const plain = await score(UNSTEERED);
  const before = bytesToFloats(plain.residuals[0]);
  const values = randomDirection(width, "doctor");
  const alpha = norm(before);
  const steered = await score(steer({ values, layer }, alpha, "last"));

  const miss = norm(difference(difference(bytesToFloats(steered.residuals[0]), before), scaled(values, alpha))) / alpha;
  const [from, to] = [plain, steered].map(({ logProbs }) => Math.exp(logProbs[0]).toFixed(4));
  const found = `at block ${layer} the shift is within ${(100 * miss).toFixed(1)}% of α·v, and p(A) went from ${from} to ${to}`;
  if (miss < NOISE_SHARE && Math.abs(plain.logProbs[0] - steered.logProbs[0]) > 1e-6) return found;
  throw new FaithSteerError(`${found}. Start the server again with --device cpu or --precision f32.`);
}
