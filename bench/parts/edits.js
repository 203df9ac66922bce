import { randomDirection } from "../../dist/client/base/algebra.js";
import { range, sum } from "../../dist/client/base/numbers.js";
import { floatsToBytes } from "../../dist/proto/float32.js";
import { Region } from "../../dist/proto/generated/faithsteer/v1/faithsteer.js";
import { interleave, summarise, timed } from "../measure.js";
import { against, printSection, withSpread } from "../report.js";
import { withServer } from "../sides/server.js";
import { PROMPT } from "./generation.js";

const RANK = 16;
// The edits are far too weak to change the text, so both sides write as many tokens.
const ALPHAS = range(6, 1).map((step) => step / 1000);
const CALLS = 4;

/** A ReLU edit of rank 16 at every block, against one added vector. */
export async function edits(bench) {
  const { width, layerCount } = bench.info;
  const matrix = (rows, name) =>
    Buffer.concat(range(rows).map((row) => floatsToBytes(randomDirection(width, `${name} ${row}`))));
  const region = Region.REGION_RESPONSE;
  const add = { vectors: [matrix(1, "add")], steeringAt: (alpha) => [{ layer: layerCount >> 1, alpha, region }] };
  const lowRank = {
    vectors: range(layerCount).flatMap((layer) =>
      [RANK, RANK, 1].map((rows, part) => matrix(rows, `${layer} ${part}`)),
    ),
    steeringAt: (alpha) =>
      range(layerCount).map((layer) => {
        const [down, up, shift] = range(3, 3 * layer);
        return { layer, alpha, region, lowRank: { down, up, shift, bias: Array(RANK).fill(0.5), relu: true } };
      }),
  };
  const loads = {
    "One answer": [1, ALPHAS.slice(0, 1)],
    [`${CALLS} calls of ${ALPHAS.length} answers`]: [CALLS, ALPHAS],
  };
  const rows = [];
  await withServer(bench, async ({ client }) => {
    await rateOf(client, lowRank, [1, ALPHAS.slice(0, 1)], 2);
    for (const [name, load] of Object.entries(loads)) {
      const sideOf = (edit) => () => rateOf(client, edit, load, bench.newTokens);
      const samples = await interleave({ add: sideOf(add), "low rank": sideOf(lowRank) }, bench.repeats);
      const [added, edited] = Object.values(samples).map((side) => summarise(side, "rate"));
      rows.push([
        name,
        withSpread(added),
        withSpread(edited),
        ...against(added.median / edited.median, { atMost: 1.05 }),
      ]);
    }
  });
  printSection(
    "A low-rank edit",
    [["Work", "Tokens a second with add", "With the edit", "Time over add's", "Target"], ...rows],
    `Rank ${RANK} at all ${layerCount} blocks, and up to ${bench.newTokens} tokens an answer. Every call carries its matrices.`,
  );
}

async function rateOf(client, { vectors, steeringAt }, [calls, alphas], maxTokens) {
  const write = async () => {
    const answers = alphas.map((alpha) => ({ steering: steeringAt(alpha) }));
    let tokens = 0;
    for await (const _ of client.generate({ prompt: { text: PROMPT }, answers, vectors, maxTokens })) tokens++;
    return tokens;
  };
  const { seconds, value } = await timed(() => Promise.all(range(calls).map(write)));
  return { seconds, rate: sum(value) / seconds };
}
