// Opt-in, on the default model: FAITHSTEER_REAL_CONDITION=1, or the address of a server that already runs it.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { mean, range } from "../../client/base/numbers.js";
import { seededOrder } from "../../client/base/seeded.js";
import { callForJson } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";

const ASKED = process.env.FAITHSTEER_REAL_CONDITION;
const { unrelated, topics } = JSON.parse(
  readFileSync(new URL("../fixtures/condition-topics.json", import.meta.url), "utf8"),
);
const SPLITS = 10;
const scratch = scratchFolder();

async function firingOn({ steer, nearMisses }, seed: number) {
  const kinds = [steer, nearMisses, unrelated].map((prompts) => {
    const rows = seededOrder(prompts, String, "topic", seed).map((prompt) => ({ prompt, steer: prompts === steer }));
    return { train: rows.splice(0, (2 * rows.length) / 7), test: rows };
  });
  const splits = { train: kinds.flatMap(({ train }) => train), test: kinds.flatMap(({ test }) => test) };
  scratch.write("when.json", JSON.stringify(splits));
  // Only the condition matters here, so the vector and its answers are as cheap as they can be.
  scratch.writeLines("pairs.jsonl", [{ prompt: "Tea?", chosen: "Yes!", rejected: "No." }]);
  scratch.writeLines("questions.jsonl", [{ prompt: "Coffee?" }]);
  const files = "--when when.json --data pairs.jsonl --questions questions.jsonl --out run";
  const cheap = "--layer 1 --alpha 0.1 --rule ! --max-tokens 1 --stressors none --controls none --capability none";
  const words = ["run", ...`${files} ${cheap}`.split(" "), ...(ASKED === "1" ? [] : ["--server", ASKED])];
  const { clean } = (await callForJson(words, { cwd: scratch.path() })).results[0].text.firing;
  expect([splits.train.length, clean.prompts]).toEqual([40, 100]);
  return clean;
}

describe.runIf(ASKED)("a condition that is fitted from 40 prompts", { timeout: 3_600_000 }, () => {
  test.for(Object.keys(topics))("has a mean precision and recall of 0.9 on 100 others, for %s", async (topic) => {
    const found = [];
    for (const seed of range(SPLITS)) found.push(await firingOn(topics[topic], seed));
    const lists = ["precision", "recall"].map((name) => found.map((one) => one[name]));
    const shown = lists.map((list) => `${mean(list).toFixed(3)} (${list.map((value) => value.toFixed(2))})`);
    console.info(`${topic}: precision ${shown[0]}, recall ${shown[1]}`);
    expect(Math.min(...lists.map(mean))).toBeGreaterThanOrEqual(0.9);
  });
});
