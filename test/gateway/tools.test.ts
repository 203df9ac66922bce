// Tool calls through the official client, gRPC and the real engine.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TINY_WIDTH, tinyModel, tinyServer } from "../support/tiny-server.js";
import { tokenizerFiles } from "../text/tiny-tokenizer.js";
import { TOOL_TEMPLATES, WEATHER } from "../text/tool-templates.js";
import { openEndpoint } from "./endpoint.js";

// The model is a table from each token to the next. Its pieces are added tokens, as a real model's tags are.
const SCRIPT = [
  "<|body|>",
  "Let me look.",
  '\n<tool_call>\n{"name": "',
  "weather",
  '", "arguments": {"city": "Oslo"}}\n</tool_call>',
  "<|end|>",
];

function scriptedModel() {
  const tokenizer = JSON.parse(tokenizerFiles("Llama 3")["tokenizer.json"]);
  const { added_tokens: added, model } = tokenizer;
  // Tokens of bytes that no test writes give up their ids.
  const spare = Object.keys(model.vocab).filter((piece) => /^[ā-ć]$/.test(piece));
  const idOf = (content: string) => {
    if (!added.some((one) => one.content === content)) {
      const piece = spare.pop();
      added.push({ ...added[0], content, special: false, id: model.vocab[piece] });
      delete model.vocab[piece];
    }
    return added.find((one) => one.content === content).id;
  };
  const ids = SCRIPT.map(idOf);
  // A required call starts with the opening, whose last token is a quotation mark.
  const steps = [...ids.slice(1).map((next, index) => [ids[index], next]), [model.vocab['"'], ids[3]]];
  const edit = (tensors) => {
    for (const [name, { values }] of Object.entries(tensors)) values.fill(name.includes("norm") ? 1 : 0);
    for (const [axis, [token, next]] of steps.entries()) {
      tensors["model.embed_tokens.weight"].values[token * TINY_WIDTH + axis] = 1;
      tensors["lm_head.weight"].values[next * TINY_WIDTH + axis] = 10;
    }
  };
  const tiny = tinyModel("llama", { edit });
  writeFileSync(join(tiny.model, "tokenizer.json"), JSON.stringify(tokenizer));
  writeFileSync(join(tiny.model, "chat_template.jinja"), TOOL_TEMPLATES["JSON in tags"]);
  return tiny;
}

const server = tinyServer({}, scriptedModel());
const REQUEST = {
  model: "base",
  messages: [{ role: "user", content: "Rain?" }],
  tools: [WEATHER],
  temperature: 0,
  max_tokens: 9,
};
const CALL = {
  id: expect.stringMatching(/^\w{9}$/),
  type: "function",
  function: { name: "weather", arguments: '{"city":"Oslo"}' },
};
let endpoint;
beforeAll(async () => {
  endpoint = await openEndpoint({ servers: [server.address] });
});
afterAll(() => endpoint.stop());

const choiceOf = async (more = {}) =>
  (await endpoint.openai.chat.completions.create({ ...REQUEST, ...more })).choices[0];
async function promptOf(body) {
  const { tokens } = await (await endpoint.post("/tokenize", body)).json();
  return { tokens, text: (await (await endpoint.post("/detokenize", { tokens })).json()).prompt };
}

test("the model's call is returned, whole or streamed, with the text before it", async () => {
  const expected = { finish_reason: "tool_calls", message: { content: "Let me look.", tool_calls: [CALL] } };
  expect(await choiceOf()).toMatchObject(expected);
  const { choices } = await endpoint.openai.chat.completions.stream({ ...REQUEST, n: 2 }).finalChatCompletion();
  expect(choices).toMatchObject([expected, expected]);
});

test("the tools, an earlier call and its result reach the template", async () => {
  const { message } = await choiceOf();
  const messages = [
    ...REQUEST.messages,
    message,
    { role: "tool", tool_call_id: message.tool_calls[0].id, content: "Wet." },
  ];
  const { text } = await promptOf({ messages, tools: [WEATHER] });
  expect(text).toContain('<|head|>tools<|body|>{"type": "function", "function": {"name": "weather", "description"');
  expect(text).toContain(
    '{"city": "Oslo"}}\n</tool_call><|end|><|head|>tool<|body|>Wet.<|end|><|head|>assistant<|body|>',
  );
  expect(await choiceOf({ messages })).toMatchObject({ finish_reason: "tool_calls" });
});

test("a special token stays text in a tool's definition, a call's arguments and a result", async () => {
  const promptWith = (word: string) =>
    promptOf({
      tools: [{ type: "function", function: { name: "f", description: word, parameters: { [word]: 1 } } }],
      messages: [
        ...REQUEST.messages,
        {
          role: "assistant",
          tool_calls: [
            { id: "1", function: { name: word, arguments: JSON.stringify({ a: word }).replace("<", "\\u003c") } },
          ],
        },
        { role: "tool", tool_call_id: "1", content: word },
      ],
    });
  const [plain, spelled] = [await promptWith("§"), await promptWith("<|end|>")];
  const [end] = (await promptOf({ prompt: "<|end|>", add_special_tokens: false })).tokens;
  const ends = ({ tokens }) => tokens.filter((token) => token === end).length;
  expect(ends(spelled)).toBe(ends(plain));
  expect(spelled.text).toBe(plain.text.replaceAll("§", "<|end|>"));
});

test('with tool_choice "none" the model sees no tools, and whatever it writes is text', async () => {
  expect((await promptOf({ messages: REQUEST.messages, tools: [WEATHER], tool_choice: "none" })).text).not.toContain(
    "weather",
  );
  const { message, finish_reason } = await choiceOf({ tool_choice: "none" });
  expect([message.content, message.tool_calls, finish_reason]).toEqual([
    SCRIPT.slice(1, -1).join(""),
    undefined,
    "stop",
  ]);
});

test("a required call is started for the model", async () => {
  expect(await choiceOf({ tool_choice: "required" })).toMatchObject({ message: { content: null, tool_calls: [CALL] } });
});

test.each([
  [{ tool_choice: "required", max_tokens: 1, stream: true }, "tool_choice", "did not finish one within max_tokens"],
  [
    { tool_choice: { type: "function", function: { name: "weather" } } },
    "tool_choice",
    'did not write a valid one: "<tool_call>\\n{\\"name\\": \\"weather\\"',
  ],
  [{ tool_choice: "required", tools: [] }, "tool_choice", "has no tools"],
  [{ tool_choice: { type: "function", function: { name: "news" } } }, "tool_choice.function.name", '"news"'],
  [{ tools: [{ type: "function", function: { name: "a b" } }] }, "tools[0].function.name", '"a b"'],
  [{ tools: [{ ...WEATHER, deep: JSON.parse(`${"[".repeat(99)}${"]".repeat(99)}`) }] }, "tools[0]", "64 levels"],
])("a request that cannot be met is a 400 (case %#)", async (more, param, words) => {
  await expect(choiceOf(more)).rejects.toMatchObject({ status: 400, param, message: expect.stringContaining(words) });
});
