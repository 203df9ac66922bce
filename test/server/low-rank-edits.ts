// The edits of test/oracles/low_rank.py, as the wire has them.
import { readFileSync } from "node:fs";
import { Region } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { seeded } from "../models/tiny-checkpoint.js";
import { score } from "../support/calls.js";

export const LOW_RANK = JSON.parse(readFileSync(new URL("../fixtures/low-rank.json", import.meta.url), "utf8"));

/** A list of Steering messages for each condition, and the matrices that they share. */
export function wireEdits(conditions, width: number) {
  const vectors: Float32Array[] = [];
  const indices = new Map<string, number>();
  const indexOf = (name: string, rows: number) => {
    const key = `${name} ${rows}`;
    if (!indices.has(key)) indices.set(key, vectors.push(seeded(name, [rows, width])) - 1);
    return indices.get(key);
  };
  const messagesOf = ({ layers, alpha, rank, parts, relu, positions }) =>
    layers.map((layer: number) => {
      const where = { layer, alpha, region: Region[`REGION_${positions.toUpperCase()}`] };
      const shift = parts.includes("shift") ? indexOf(`shift ${layer}`, 1) : undefined;
      if (!parts.includes("down")) return { ...where, vector: shift };
      const [down, up] = ["down", "up"].map((name) => indexOf(`${name} ${layer}`, rank));
      const bias = parts.includes("bias") ? [...seeded(`bias ${layer}`, [rank])].map((value) => 8 * value) : [];
      return { ...where, lowRank: { down, up, bias, shift, relu } };
    });
  return { steerings: conditions.map((edits) => edits.flatMap(messagesOf)), vectors };
}

/** The largest gap to PyTorch in a label's probability, with all prompts and conditions in one call. */
export async function lowRankGap(client, { prompts, conditions, logProbs }, width: number) {
  const { steerings, vectors } = wireEdits(conditions, width);
  const wired = [prompts.map((tokenized) => ({ tokenized })), steerings.map((steering) => ({ steering }))] as const;
  const got = (await score(client, ...wired, vectors)).flat().flatMap(({ p }) => p);
  return Math.max(...logProbs.flat(2).map((logProb, i) => Math.abs(Math.exp(logProb) - got[i])));
}
