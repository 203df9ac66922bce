import { cosine, norm } from "../dist/client/base/algebra.js";
import { mean } from "../dist/client/base/numbers.js";
import { bytesToFloats } from "../dist/proto/float32.js";
import { BenchError } from "./bench-error.js";

/** How far FaithSteer may be from fp32 PyTorch. */
const TOLERANCE = { p: 0.04, "mean p": 0.01, "option mass": 0.04, "residual norm": 0.01, "residual cosine": 0.01 };
/** PyTorch's own bf16 is mostly within 0.06 of its fp32 in p, so it gets that on top, and the other bounds grow alike. */
const BF16_PEER = (0.04 + 0.06) / 0.04;
const SINGLE_SCORES = ["p", "option mass"];

/**
 * Throws unless a peer's run read what the server answered to the same calls, and returns the gaps in p.
 * Where a single score of a bf16 peer is further off, its run `inFloat32` must meet the strict bounds instead.
 */
export async function checkAgreement(peer, { passes, work }, precision, inFloat32) {
  const gaps = Object.fromEntries(Object.keys(TOLERANCE).map((name) => [name, []]));
  for (const [pass, { origins }] of work.entries()) {
    for (const [prompt, { call, index }] of origins.entries()) {
      const { scores, activations } = call.responses[index];
      for (const [branch, ours] of (scores ?? activations).entries()) addGaps(gaps, ours, passes[pass][prompt][branch]);
    }
  }
  // Single scores can be far apart by rounding, but a peer that steers wrongly moves most of them.
  gaps["mean p"] = [mean(gaps.p)];
  const widest = (name) => gaps[name].reduce((a, b) => Math.max(a, b), 0);
  for (const [name, tolerance] of Object.entries(TOLERANCE)) {
    const bound = tolerance * (precision === "bfloat16" ? BF16_PEER : 1);
    if (widest(name) <= bound) continue;
    if (precision === "bfloat16" && SINGLE_SCORES.includes(name)) {
      await checkAgreement(peer, await inFloat32(), "float32");
      continue;
    }
    throw new BenchError(
      `${peer} in ${precision} differs from FaithSteer by ${widest(name).toFixed(3)} in ${name}, ` +
        `above the bound of ${bound.toFixed(3)}, so no ratio is given.`,
    );
  }
  return { widest: widest("p"), mean: widest("mean p") };
}

function addGaps(gaps, ours, theirs) {
  if (ours.logProbs) {
    gaps.p.push(Math.max(...ours.logProbs.map((log, i) => Math.abs(Math.exp(log) - Math.exp(theirs.logProbs[i])))));
  }
  if (ours.optionMass !== undefined) gaps["option mass"].push(Math.abs(ours.optionMass - theirs.optionMass));
  for (const [index, encoded] of theirs.residuals.entries()) {
    const [a, b] = [ours.residuals[index], Buffer.from(encoded, "base64")].map(bytesToFloats);
    gaps["residual norm"].push(Math.abs(norm(a) / norm(b) - 1));
    gaps["residual cosine"].push(1 - cosine(a, b));
  }
}
