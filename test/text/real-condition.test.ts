// Opt-in, on the default model: FAITHSTEER_REAL_CONDITION=1, or the address of a server that already runs it.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { seededOrder } from "../../client/base/seeded.js";
import { callForJson } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";

const ASKED = process.env.FAITHSTEER_REAL_CONDITION;
const { unrelated, topics } = JSON.parse(
  readFileSync(new URL("../fixtures/condition-topics.json", import.meta.url), "utf8"),
);
const scratch = scratchFolder();

describe.runIf(ASKED)("a condition that is fitted from 40 prompts", { timeout: 3_600_000 }, () => {
  test.for(Object.keys(topics))("has a precision and a recall of 0.9 on 100 others, for %s", async (topic) => {
    const { steer, nearMisses } = topics[topic];
    const kinds = [steer, nearMisses, unrelated].map((prompts) => {
      const rows = seededOrder(prompts, String, "topic", 0).map((prompt) => ({ prompt, steer: prompts === steer }));
      return { train: rows.splice(0, (2 * rows.length) / 7), test: rows };
    });
    const splits = { train: kinds.flatMap(({ train }) => train), test: kinds.flatMap(({ test }) => test) };
    scratch.write(`${topic}.json`, JSON.stringify(splits));
    // Only the condition matters here, so the vector and its answers are as cheap as they can be.
    scratch.writeLines("pairs.jsonl", [{ prompt: "Tea?", chosen: "Yes!", rejected: "No." }]);
    scratch.writeLines(
      "questions.jsonl",
      splits.test.slice(0, 1).map(({ prompt }) => ({ prompt })),
    );
    const cheap = "--data pairs.jsonl --questions questions.jsonl --layer 1 --alpha 0.1 --rule ! --max-tokens 1";
    const none = ["stressors", "controls", "capability"].map((name) => `--${name}=none`);
    const server = ASKED === "1" ? [] : ["--server", ASKED];
    const { results } = await callForJson(["run", "--when", `${topic}.json`, ...cheap.split(" "), ...none, ...server], {
      cwd: scratch.path(),
    });
    const { precision, recall, prompts } = results[0].text.firing.clean;
    console.info(`${topic}: precision ${precision}, recall ${recall}`);
    expect([splits.train.length, prompts]).toEqual([40, 100]);
    expect(Math.min(precision, recall)).toBeGreaterThanOrEqual(0.9);
  });
});
