import { expect, test } from "vitest";
import { prepareModel } from "../../server/models/prepare-model.js";
import { loadPromptEncoder } from "../../server/text/prompt-encoder.js";
import reference from "../fixtures/smollm-prompt.json" with { type: "json" };

test("SmolLM2 from the Hub encodes a prompt as Transformers does", async () => {
  const encoder = await loadPromptEncoder(await prepareModel(reference.model, { fastBf16: false }));
  const { tokens, responseStart } = encoder.encode({ user: reference.user, prefill: " (" }, ["A", "B"]);
  expect(tokens).toEqual(reference.tokens);
  expect(responseStart).toBe(reference.responseStart);
});
