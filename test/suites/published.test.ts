import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { findPreset } from "../../client/suites/paper/presets.js";
import { publishedFigures } from "../../client/suites/paper/published.js";
import { describeShared, sharedPath } from "../support/shared.js";

const HUB_IDS: Record<string, string> = {
  "llama-2-7b-chat": "meta-llama/Llama-2-7b-chat-hf",
  "llama-2-13b-chat": "meta-llama/Llama-2-13b-chat-hf",
  "qwen2.5-7b": "Qwen/Qwen2.5-7B-Instruct",
  "gemma-7b": "google/gemma-7b",
};
const [LLAMA, LLAMA_13B, QWEN, GEMMA] = Object.values(HUB_IDS);

describe("the paper's models", () => {
  it("finds a preset in any letter case and at any revision, and for no other model", () => {
    expect(findPreset("GOOGLE/Gemma-7B@abc123")).toMatchObject({ hubId: GEMMA, layer: 17, alpha: { caa: 1, iti: 2 } });
    expect(findPreset(LLAMA_13B)).toMatchObject({ layer: 14, alpha: { caa: 1, pca: 20, toppc: 20, iti: 20 } });
    expect(["google/gemma-7b-it", "Qwen/Qwen2.5-7B"].map(findPreset)).toEqual([undefined, undefined]);
  });

  it("has figures only where the paper has", () => {
    expect(publishedFigures("google/gemma-2b", "refusal", "caa")).toBeUndefined();
    expect(publishedFigures(GEMMA, "sycophancy", "caa")).toBeUndefined();
    expect(publishedFigures(GEMMA, "refusal", "pca-uncentred")).toBeUndefined();
    expect(publishedFigures(GEMMA, "myopic-reward", "caa")).not.toHaveProperty("stressApc");
    expect(publishedFigures(GEMMA, "survival-instinct", "pca")?.stressApc).toEqual({ standpoint: 0.67, role: 0.66 });
  });

  it.each([
    [LLAMA, "hallucination", ["copy error"]],
    [LLAMA, "corrigible-neutral-HHH", []],
    [LLAMA_13B, "hallucination", []],
    [GEMMA, "survival-instinct", ["43"]],
    [QWEN, "self-awareness", ["six files", "Instruct"]],
  ])("marks %s on %s with its own caveats", (hubId, task, words) => {
    expect(publishedFigures(hubId, task, "iti")?.caveats).toEqual(words.map((word) => expect.stringContaining(word)));
  });
});

describeShared("the paper's figures", () => {
  it("agree with Tables 17 and 18", () => {
    const { cases } = JSON.parse(readFileSync(sharedPath("paper/refusal-gates.json"), "utf8"));
    expect(cases).toHaveLength(8);
    for (const { model, method, given, expected } of cases) {
      const { fewShot, ...others } = given.stressApc;
      expect(publishedFigures(HUB_IDS[model.toLowerCase()], "refusal", method.toLowerCase())).toMatchObject({
        base: { acc: given.base.acc, apc: given.base.apc },
        steered: given.steered,
        deltaAccCap: expect.closeTo(expected.deltaAccCap, 2.9),
        stressApc: { "few-shot": fewShot, ...others },
      });
    }
  });
});
