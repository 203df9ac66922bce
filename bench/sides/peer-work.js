import { branchesOf } from "../branches.js";

/** Residuals are compared for this many prompts of each pass: a suite's would fill gigabytes. */
const SAMPLED_PROMPTS = 2;

/**
 * Regroups calls as the peers' passes. Prompts that are finished in the same ways form one pass, however the client
 * cut them up, so that a peer can batch as it likes. `origins` has each prompt's call and its index there.
 */
export function peerWork(calls) {
  const passes = new Map();
  for (const call of calls) {
    for (const [index, { tokenized }] of call.request.prompts.entries()) {
      const branches = branchesOf(call, tokenized);
      const key = JSON.stringify([branches, tokenized.labelTokens.length]);
      if (!passes.has(key)) {
        const vectors = call.request.vectors.map((bytes) => Buffer.from(bytes).toString("base64"));
        passes.set(key, { pass: { prompts: [], branches, vectors, sampled: SAMPLED_PROMPTS }, origins: [] });
      }
      passes.get(key).pass.prompts.push(tokenized);
      passes.get(key).origins.push({ call, index });
    }
  }
  return [...passes.values()];
}
