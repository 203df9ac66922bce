import { randomDirection } from "../dist/client/base/algebra.js";
import { range } from "../dist/client/base/numbers.js";
import { floatsToBytes } from "../dist/proto/float32.js";
import { Region } from "../dist/proto/generated/faithsteer/v1/faithsteer.js";

/** The generation prompt's last token, and the prefill. */
const RESPONSE_TOKENS = 2;
const PROMPTS_PER_CALL = 32;
const CALLS_PER_PASS = 4;

/** Draws numbers in [0, 1), the same ones for the same name. */
export function seededDraws(name) {
  let state = [...name].reduce((hash, letter) => Math.imul(hash, 31) + letter.codePointAt(0), 17);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** Prompts of seeded tokens: `system` of them that all share, and about `own` more, spread evenly by a third each way. */
export function syntheticPrompts({ vocabularySize }, { name, count, system, own, labels = 2 }) {
  const tokensOf = (draw, length) => range(length).map(() => Math.floor(draw() * vocabularySize));
  const shared = tokensOf(seededDraws(`system ${system}`), system);
  const draw = seededDraws(name);
  return range(count).map(() => {
    const tokens = [...shared, ...tokensOf(draw, Math.round((own * (2 + 2 * draw())) / 3))];
    return { tokenized: { tokens, responseStart: tokens.length - RESPONSE_TOKENS, labelTokens: range(labels, 32) } };
  });
}

/**
 * The conditions and vectors of a ScoreRequest. Each given condition is `{ vector, layer, alpha }` or, unsteered, `{}`,
 * with `optionMass` and `residualLayers` if wanted. `vector` is any name, and stands for a seeded one of `residualNorm`.
 */
export function syntheticConditions({ width, residualNorm = 1 }, given) {
  const names = [...new Set(given.flatMap(({ vector }) => vector ?? []))];
  const conditions = given.map(({ vector, layer, alpha, optionMass = false, residualLayers = [] }) => ({
    steering: vector ? [{ vector: names.indexOf(vector), layer, alpha, region: Region.REGION_RESPONSE }] : [],
    optionMass,
    residualLayers,
  }));
  const vectors = names.map((name) => randomDirection(width, name).map((value) => value * residualNorm));
  return { conditions, vectors: vectors.map(floatsToBytes) };
}

/** Cuts `{ method, request }` into calls of the size that the client sends. */
export function cutIntoCalls({ method, request }) {
  const size = Math.min(PROMPTS_PER_CALL, Math.ceil(request.prompts.length / CALLS_PER_PASS));
  return range(Math.ceil(request.prompts.length / size)).map((index) => ({
    method,
    request: { ...request, prompts: request.prompts.slice(index * size, (index + 1) * size) },
  }));
}
