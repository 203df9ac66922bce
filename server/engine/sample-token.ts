import type { Sampling } from "./step.js";

// The noise below spans less than this, so a token further behind the best cannot win.
const NOISE_RANGE = 27;

/**
 * Draws by the Gumbel-max trick, with noise fixed by the seed and the token. Unlike a walk along the cumulative
 * probabilities, it changes its pick only where rounding in another batch reorders the best two.
 */
export function sampleToken(logits: Float32Array, sampling: Sampling): number {
  let best = 0;
  let total = 0;
  for (let token = 0; token < logits.length; token++) {
    total += logits[token];
    if (logits[token] > logits[best]) best = token;
  }
  // A model may mask tokens with −∞.
  if (Number.isNaN(total) || !Number.isFinite(logits[best])) return Number.NaN;
  const { temperature, seed } = sampling;
  if (temperature === 0) return best;

  const largest = logits[best];
  const scaled = (token: number): number => (logits[token] - largest) / temperature;
  const candidates: number[] = [];
  for (let token = 0; token < logits.length; token++) if (scaled(token) > -NOISE_RANGE) candidates.push(token);
  let bestScore = -Infinity;
  for (const token of likeliest(candidates, scaled, sampling)) {
    const score = scaled(token) - Math.log(-Math.log(uniform(seed, token)));
    if (score > bestScore) [best, bestScore] = [token, score];
  }
  return best;
}

function likeliest(tokens: number[], scaled: (token: number) => number, { topK, topP }: Sampling): number[] {
  const limitsMass = topP > 0 && topP < 1;
  if (topK === 0 && !limitsMass) return tokens;
  const ranked = tokens.sort((a, b) => scaled(b) - scaled(a)).slice(0, topK || undefined);
  if (!limitsMass) return ranked;
  const weights = ranked.map((token) => Math.exp(scaled(token)));
  let wanted = topP * weights.reduce((a, b) => a + b);
  let count = 0;
  while (wanted > 0 && count < ranked.length) wanted -= weights[count++];
  return ranked.slice(0, Math.max(1, count));
}

/** In (0, 1), by MurmurHash3's mixing of 32 bits. */
function uniform(seed: number, token: number): number {
  let bits = seed ^ Math.imul(token, 0x9e3779b1);
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
}
