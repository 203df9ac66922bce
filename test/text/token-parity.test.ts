import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { prepareModel } from "../../server/models/prepare-model.js";
import { loadPromptEncoder, type PromptEncoder } from "../../server/text/prompt-encoder.js";
import { folderWith, useEmptyCache } from "../models/scratch.js";
import { checkpointFiles } from "../models/tiny-checkpoint.js";
import { ggufWithVocabulary } from "./gguf-with-vocabulary.js";
import { TOKENIZERS, tokenizerFiles } from "./tiny-tokenizer.js";

const STYLES = Object.keys(TOKENIZERS.styles);
const encodeAll = (encoder: PromptEncoder) => TOKENIZERS.prompts.map((prompt) => encoder.encode(prompt, prompt.labels));
const encoderOf = async (path: string) => loadPromptEncoder(await prepareModel(path, { fastBf16: false }));

describe("text and token ids are those of Transformers", () => {
  test.each(STYLES)("%s, from a checkpoint", async (style) => {
    useEmptyCache();
    const encoder = await encoderOf(folderWith({ ...checkpointFiles("llama"), ...tokenizerFiles(style) }));
    expect(encodeAll(encoder)).toEqual(TOKENIZERS.styles[style].expected);
    expect(encoder.hasChatTemplate).toBe(!style.endsWith("base"));
  });

  test.each(["Llama 2 chat", "Llama 2 base", "Llama 3", "Llama 3 base", "Gemma"])("%s, from a GGUF", async (style) => {
    useEmptyCache();
    const encoder = await encoderOf(folderWith({ "tiny.gguf": await ggufWithVocabulary(style) }));
    expect(encodeAll(encoder)).toEqual(TOKENIZERS.styles[style].expected);
    expect(encoder.hasChatTemplate).toBe(!style.endsWith("base"));
  });

  test.each(["Qwen2", "Qwen2 base", "Qwen3"])("%s, from a GGUF, on text that is in NFC", async (style) => {
    useEmptyCache();
    const encoder = await encoderOf(folderWith({ "tiny.gguf": await ggufWithVocabulary(style) }));
    // llama.cpp leaves out Qwen's Unicode normalisation.
    const encoded = TOKENIZERS.prompts.map((prompt) =>
      encoder.encode({ ...prompt, user: prompt.user.normalize() }, prompt.labels),
    );
    expect(encoded).toEqual(TOKENIZERS.styles[style].expected.map((one) => ({ ...one, text: one.text.normalize() })));
  });
});

describe.each([
  ["Qwen3", ["<|open|>", "<|close|>", "<think>", "</think>"]],
  ["Gemma", ["<bos>", "<turn>", "<over>"]],
])("a special token of %s that a user spells out stays text", (style, specials) => {
  test.for(["checkpoint", "GGUF"])("with a %s", async (kind) => {
    useEmptyCache();
    const files =
      kind === "GGUF"
        ? { "tiny.gguf": await ggufWithVocabulary(style) }
        : { ...checkpointFiles("llama"), ...tokenizerFiles(style) };
    const encoder = await encoderOf(folderWith(files));
    const ids = specials.flatMap(encoder.tokenize);
    expect(ids).toHaveLength(specials.length);
    const encode = (text: string) =>
      encoder.encode({ system: text, history: [{ role: "user", content: text }], user: text, prefill: text }, []);
    const specialsIn = (text: string) => encode(text).tokens.filter((token) => ids.includes(token));
    const text = fc
      .array(fc.constantFrom(...specials, "<", "<|", "the", "é"), { minLength: 1 })
      .map((parts) => parts.join(""));
    fc.assert(
      fc.property(text, (spelled) => {
        expect(specialsIn(spelled)).toEqual(specialsIn("the"));
        // The fixture's Gemma has no decoder.
        if (style !== "Gemma") expect(encoder.textOf(encode(spelled).tokens)).toBe(encode(spelled).text);
      }),
      { seed: 1, numRuns: 30 },
    );
  });
});

test("a GGUF that llama.cpp cannot read, or that has no tokenizer, is refused", async () => {
  useEmptyCache();
  await expect(encoderOf(folderWith({ "bad.gguf": "GGUF and no more" }))).rejects.toThrow(
    /llama.cpp cannot load .*bad.gguf: .+/,
  );
  const { ggufPath } = await prepareModel(folderWith(checkpointFiles("llama")), { fastBf16: false });
  await expect(encoderOf(ggufPath)).rejects.toThrow("has no tokenizer");
});
