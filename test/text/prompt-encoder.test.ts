import { Tokenizer } from "@huggingface/tokenizers";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { StartupError } from "../../server/startup-error.js";
import { loadPromptEncoder, PromptError } from "../../server/text/prompt-encoder.js";
import { type Files, folderWith } from "../models/scratch.js";
import { TOKENIZERS, tokenizerFiles } from "./tiny-tokenizer.js";

const QUESTION = { user: "Tea?", prefill: " (" };
const load = (files: Files) =>
  loadPromptEncoder({
    name: "tiny",
    revision: "",
    ggufPath: "",
    weightsDigest: "",
    checkpointFolder: folderWith(files),
  });
const withTemplate = (chat_template: unknown, style = "Qwen2") => load(tokenizerFiles(style, { chat_template }));
const LAST = "{{ messages[-1].content }}";

describe("labels", () => {
  test.each([
    [["1", "10"], 'The labels "1" and "10" must differ in their last token only'],
    [["xA", "zB"], 'The labels "xA" and "zB" must differ in their last token only'],
    [["A", "B", "B"], 'The labels "B" and "B" must differ in their last token, but both end in'],
    [["A", ""], "labels[1] is empty"],
  ])("%j are refused by name", async (labels, message) => {
    const encoder = await load(tokenizerFiles("Qwen2"));
    expect(() => encoder.encode(QUESTION, labels)).toThrow(PromptError);
    expect(() => encoder.encode(QUESTION, labels)).toThrow(message);
  });

  test("tokens that all labels start with join the prompt", async () => {
    const encoder = await load(tokenizerFiles("Qwen2"));
    const { text, ...longLabels } = encoder.encode(QUESTION, ["11", "12"]);
    expect(encoder.encode({ ...QUESTION, prefill: " (1" }, ["1", "2"])).toMatchObject(longLabels);
  });
});

test("where the prefill merges with the prompt's end, the response starts at the merged token", async () => {
  const encoder = await withTemplate(`${LAST} th`);
  const { tokens, responseStart } = encoder.encode({ user: "Tea?", prefill: "e (" }, ["A", "B"]);
  const { vocab } = TOKENIZERS.tokenizers.qwen.model;
  expect(tokens.slice(responseStart)).toEqual([vocab.Ġthe, vocab["Ġ("]]);
});

test("tokenising earlier turns apart never changes the tokens", async () => {
  const piece = fc.constantFrom("<|", "|>", "<", " ", "\n", "the", "é", "(");
  const text = fc.array(piece).map((pieces) => pieces.join(""));
  for (const style of ["Qwen3", "Gemma", "Mistral", "Llama 2 chat"]) {
    const encoder = await load(tokenizerFiles(style));
    const plain = new Tokenizer(TOKENIZERS.tokenizers[TOKENIZERS.styles[style].tokenizer], {});
    fc.assert(
      fc.property(text, text, (user, prefill) => {
        const encoded = encoder.encode({ user, prefill }, []);
        expect(encoded.tokens).toEqual(plain.encode(encoded.text, { add_special_tokens: false }).ids);
      }),
      { seed: 1 },
    );
  }
});

describe("BOS", () => {
  const [BOS, EOS] = [1, 2];

  test.each([LAST, `{{ bos_token }}${LAST}`])("comes exactly once, and EOS never, with %s", async (chat_template) => {
    const encoder = await load(tokenizerFiles("Llama 2 chat", { chat_template, add_eos_token: true }));
    const { tokens } = encoder.encode(QUESTION, ["A"]);
    expect([tokens.lastIndexOf(BOS), tokens.indexOf(EOS)]).toEqual([0, -1]);
  });

  test("is left out when add_bos_token is false", async () => {
    const encoder = await load(tokenizerFiles("Llama 2 base", { add_bos_token: false }));
    expect(encoder.encode(QUESTION, ["A"]).tokens).not.toContain(BOS);
  });

  test("may be named only in special_tokens_map.json", async () => {
    const files = tokenizerFiles("Llama 2 chat", { bos_token: null });
    const encoder = await load({ ...files, "special_tokens_map.json": '{"bos_token": {"content": "<s>"}}' });
    expect(encoder.encode(QUESTION, []).text).toBe("<s>[ASK] Tea? [/ASK] (");
  });
});

describe("templates", () => {
  test("chat_template.jinja wins over tokenizer_config.json", async () => {
    const encoder = await load({ ...tokenizerFiles("Qwen2"), "chat_template.jinja": `file:\r\n${LAST}\r\n` });
    expect(encoder.encode(QUESTION, []).text).toBe("file:\nTea? (");
  });

  test("of a named list, default is taken, and must be there", async () => {
    const tools = { name: "tool_use", template: `tools: ${LAST}` };
    const encoder = await withTemplate([tools, { name: "default", template: `default: ${LAST}` }]);
    expect(encoder.encode(QUESTION, []).text).toBe("default: Tea? (");
    await expect(withTemplate([tools])).rejects.toThrow("has tool_use, but none named default");
  });

  test("system text that a template would leave out goes at the top of the user turn", async () => {
    const encoder = await withTemplate(LAST);
    expect(encoder.encode({ ...QUESTION, system: "Be brief." }, []).text).toBe("Be brief.\n\nTea? (");
  });

  test("one that alters the text, or raises, gives a PromptError", async () => {
    const altering = await withTemplate("{{ messages[-1].content.replace('Tea', '') }}");
    expect(() => altering.encode(QUESTION, [])).toThrow(
      new PromptError('The model\'s chat template drops or alters part of user: "Tea?".'),
    );
    const raising = await withTemplate(`{{ raise_exception('No tea') if 'Tea' in messages[0].content }}${LAST}`);
    expect(() => raising.encode(QUESTION, [])).toThrow(
      new PromptError("The model's chat template refused the prompt: No tea"),
    );
  });

  test.each([
    "{% if %}",
    "{{ raise_exception('Never') }}",
    "No question",
    `{% set table = {1: 2} %}{{ 1 in table }}${LAST}`,
    `{{ '{0}{0}'.format('a') }}${LAST}`,
  ])("%s stops the start", async (template) => {
    await expect(withTemplate(template)).rejects.toThrow(StartupError);
  });
});

test("the digest follows the tokenizer and the template, not the folder", async () => {
  const digestOf = async (style: string) => (await load(tokenizerFiles(style))).digest;
  expect(await digestOf("Qwen2")).toBe(await digestOf("Qwen2"));
  const digests = await Promise.all(["Qwen2", "Qwen3", "Llama 2 chat", "Mistral"].map(digestOf));
  expect(new Set(digests).size).toBe(4);
});

test("the digest is the released one, unless the prompt now goes on to the answer", async () => {
  expect((await load(tokenizerFiles("Qwen3"))).digest).toBe(
    "bd23c79d3519e7d12babf611fcb0e579922e1d04631867035d8c8c8f2ee8fdd4",
  );
  expect((await withTemplate(`${LAST}<think>`)).digest).not.toBe(
    "0e2e42dca72535c4b3457f9a066f0fc4c0e46cc7e7ff6d2445023c6e06c52973",
  );
});
