import { bestToken, likeliest } from "./likeliest.js";
import type { Sampling } from "./step.js";

// The noise below spans less than this, so a token further behind the best cannot win.
const NOISE_RANGE = 27;
// Nearly all noise is below this quantile, so most tokens can be ruled out without computing two logarithms.
const USUAL_SHARE = 0.999;
const USUAL_NOISE = noiseOf(USUAL_SHARE);

/**
 * Draws by the Gumbel-max trick, with noise fixed by the seed and the token. Unlike a walk along the cumulative
 * probabilities, it changes its pick only where rounding in another batch reorders the best two.
 */
export function sampleToken(given: Float32Array, sampling: Sampling): number {
  const { temperature, topK, topP, seed } = sampling;
  const logits = adjusted(given, sampling);
  const best = bestToken(logits);
  if (temperature === 0 || Number.isNaN(best)) return best;
  const largest = logits[best];
  const lowest = largest - NOISE_RANGE * temperature;
  const pool = topK > 0 && topK < logits.length ? likeliest(logits, topK) : undefined;
  const size = pool?.length ?? logits.length;

  const drawAbove = (bar: number): number => {
    let winner = best;
    let winning = noiseOf(uniform(seed, best));
    for (let i = 0; i < size; i++) {
      const token = pool ? pool[i] : i;
      if (logits[token] <= bar) continue;
      const scaled = (logits[token] - largest) / temperature;
      const share = uniform(seed, token);
      if (share < USUAL_SHARE && scaled + USUAL_NOISE < winning) continue;
      const score = scaled + noiseOf(share);
      if (score > winning) [winner, winning] = [token, score];
    }
    return winner;
  };
  const massAbove = (bar: number): number => {
    let mass = 0;
    for (let i = 0; i < size; i++) {
      const logit = logits[pool ? pool[i] : i];
      if (logit > bar) mass += Math.exp((logit - largest) / temperature);
    }
    return mass;
  };

  let winner = drawAbove(lowest);
  if (topP === 0 || topP === 1 || winner === best) return winner;
  // A winner outside top_p rules out all that are no likelier, so the nucleus is found with no sort.
  const nucleus = topP * massAbove(lowest);
  while (winner !== best && massAbove(logits[winner]) >= nucleus) winner = drawAbove(logits[winner]);
  return winner;
}

/** It changes a copy, because the log-probabilities that are reported are the model's own. */
function adjusted(given: Float32Array, { logitBias, penalties, written = [] }: Sampling): Float32Array {
  if (!logitBias?.size && !penalties) return given;
  const logits = given.slice();
  for (const [token, bias] of logitBias ?? []) logits[token] += bias;
  if (!penalties) return logits;
  for (const token of written) logits[token] -= penalties.frequency;
  for (const token of new Set(written)) logits[token] -= penalties.presence;
  return logits;
}

function noiseOf(share: number): number {
  return -Math.log(-Math.log(share));
}

/** In (0, 1), by MurmurHash3's mixing of 32 bits. */
function uniform(seed: number, token: number): number {
  let bits = seed ^ Math.imul(token, 0x9e3779b1);
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
}
