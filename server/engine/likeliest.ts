/** The likeliest token, or NaN if the logits are not finite. A model may mask tokens with −∞. */
export function bestToken(logits: Float32Array): number {
  let best = 0;
  let largest = -Infinity;
  for (let token = 0; token < logits.length; token++) {
    // This one comparison skips nearly every token. It is false for a NaN, which is therefore noticed below.
    if (logits[token] <= largest) continue;
    best = token;
    largest = logits[token];
    if (Number.isNaN(largest)) break;
  }
  return Number.isFinite(largest) ? best : Number.NaN;
}

/** The `count` likeliest tokens, the likeliest first, in one pass that sorts only those that still have a chance. */
export function likeliest(logits: Float32Array, count: number): number[] {
  if (count === 0) return [];
  const kept: number[] = [];
  let bar = -Infinity;
  const trim = (): number[] => {
    kept.sort((a, b) => logits[b] - logits[a] || a - b).splice(count);
    return kept;
  };
  for (let token = 0; token < logits.length; token++) {
    if (logits[token] > bar && kept.push(token) === 2 * count) bar = logits[trim()[count - 1]];
  }
  return trim();
}
