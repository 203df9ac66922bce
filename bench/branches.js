// A call is `{ method: "score" | "capture", request }`, with tokenised prompts.
import { hash } from "node:crypto";
import { Region } from "../dist/proto/generated/faithsteer/v1/faithsteer.js";

const digests = new WeakMap();

function digestOf(bytes) {
  if (!digests.has(bytes)) digests.set(bytes, hash("sha1", bytes, "base64"));
  return digests.get(bytes);
}

/**
 * The ways in which a call finishes one of its prompts: one for each condition, or for each captured label.
 * A shift acts on the last `rows` tokens, counting the label that `label` appends.
 */
export function branchesOf({ method, request }, { tokens, responseStart, labelTokens }) {
  const shiftsOf = (steering, length) =>
    steering
      .filter(({ alpha }) => alpha !== 0)
      .map(({ vector, layer, alpha, region, firstToken }) => {
        const start = firstToken ?? (region === Region.REGION_ALL ? 0 : responseStart);
        const rows = length - (start < 0 ? tokens.length + start : start);
        return { vector, digest: digestOf(request.vectors[vector]), layer, alpha, rows };
      });
  if (method === "score") {
    return request.conditions.map(({ steering, optionMass, residualLayers }) => {
      return { shifts: shiftsOf(steering, tokens.length), optionMass, layers: residualLayers };
    });
  }
  const shifts = shiftsOf(request.steering, tokens.length + 1);
  return labelTokens.map((_, label) => ({ shifts, label, optionMass: false, layers: request.layers }));
}
