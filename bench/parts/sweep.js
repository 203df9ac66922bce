import { mean } from "../../dist/client/base/numbers.js";
import { readDataset, starterTasks } from "../../dist/client/index.js";
import { choiceItem } from "../../dist/client/readouts/choice/read-choices.js";
import { cleanPrompt } from "../../dist/client/wordings/wording.js";
import { sweepConditions } from "../paper-mix.js";
import { race } from "../race.js";
import { figure, printSection } from "../report.js";
import { withPeers } from "../sides/peers.js";
import { withResidualNorm } from "../sides/send-passes.js";
import { withServer } from "../sides/server.js";
import { syntheticConditions } from "../synthetic.js";

const TARGETS = { "steering-vectors": { atLeast: 12 }, "batched hook": {}, "KV reuse": {} };

export async function sweep(bench) {
  const { items } = bench.data ? await readDataset(bench.data) : (await starterTasks())[0].data;
  const { model, prompts } = await withServer(bench, async (server) => {
    const texts = items
      .slice(0, bench.sweepPrompts)
      .map((item) => ({ ...cleanPrompt(choiceItem(item)), prefill: " (" }));
    const prompts = (await server.client.tokenize({ prompts: texts })).prompts.map(({ tokenized }) => ({ tokenized }));
    return { model: await withResidualNorm(server, prompts), prompts };
  });
  await withPeers(bench, (peers) => raceSweep(bench, peers, model, prompts, TARGETS));
}

export async function raceSweep(bench, peers, model, prompts, targets) {
  const request = { prompts, ...syntheticConditions(model, sweepConditions(model, "sweep")) };
  const { table } = await race(bench, peers, [[{ method: "score", request }]], targets, bench.repeats);
  const length = figure(mean(prompts.map(({ tokenized }) => tokenized.tokens.length)));
  printSection(
    "The calibration sweep",
    table,
    `${prompts.length} prompts of ${length} tokens on average, ${request.conditions.length} conditions. ${peers.versions}.`,
  );
}
