import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CallStream } from "../../gateway/openai/call-stream.js";
import { compileChatTemplate } from "../../server/text/chat-template.js";
import { messageOf } from "../../server/text/conversation.js";
import { createPromptRenderer } from "../../server/text/prompt-renderer.js";
import { learnToolFormat } from "../../server/text/tool-format.js";
import { ASKING_ONLY, NO_TOOLS, PYTHON_CALLS, TOOL_TEMPLATES, WEATHER } from "./tool-templates.js";

const formatOf = (template: string) => learnToolFormat(compileChatTemplate(template, {}));
const render = (chatTemplate, conversation) =>
  createPromptRenderer({ chatTemplate, specialTokens: {} }).render(conversation);
const called = (city: string) => ({ id: "a1b2c3d4e", name: "weather", arguments: { city } });
const HISTORY = [
  { role: "user", content: "Rain?" },
  { role: "assistant", content: "", toolCalls: [called("Oslo"), called("Lima")] },
  ...["Wet.", "Dry."].map((content) => ({ role: "tool", content, toolCallId: "a1b2c3d4e" })),
];

/** Feeds an answer to a stream in pieces of `size` characters. */
function streamed(template: string, answer: string, size: number, finish = "stop") {
  const stream = new CallStream({ format: formatOf(template), tools: [WEATHER], forced: "", allowsSeveral: true });
  const pieces = answer.match(new RegExp(`.{1,${size}}`, "gs")) ?? [];
  const parts = [...pieces.map((text) => stream.push({ text })), stream.push({ text: "", finish })];
  const { calls, finish: reason } = parts.at(-1);
  return {
    early: parts
      .slice(0, -1)
      .map(({ text }) => text)
      .join(""),
    text: parts.map(({ text }) => text).join(""),
    calls: calls?.map(({ function: { name, arguments: json } }) => ({ name, arguments: JSON.parse(json) })),
    reason,
  };
}

describe.each(Object.entries(TOOL_TEMPLATES))("with calls written as %s", (kind, template) => {
  const chat = compileChatTemplate(template, {});
  const written = (content: string, calls) => {
    const toolCalls = calls.map((call) => ({ id: "z9y8x7w6v", ...call }));
    return /<\|body\|>(.*)<\|end\|>$/s.exec(chat([messageOf({ role: "assistant", content, toolCalls })]))[1];
  };

  test("any calls that the template writes are read back, however the answer is cut into tokens", () => {
    const city = fc.string({ unit: fc.constantFrom("a", "7", " ", "\n", '"', "\\", "{", "}", "<", "雨") });
    const values = fc.record(
      { city, days: fc.integer(), more: fc.constantFrom([1, "}"], { a: null }, true) },
      { requiredKeys: [] },
    );
    const call = fc.record({ name: fc.constant("weather"), arguments: values });
    const calls = fc.array(call, { minLength: 1, maxLength: kind.startsWith("one") ? 1 : 3 });
    const property = fc.property(
      fc.constantFrom("", "Let me look."),
      calls,
      fc.integer({ min: 1, max: 9 }),
      (text, some, size) => {
        expect(streamed(template, written(text, some), size)).toEqual({
          early: text,
          text,
          calls: some,
          reason: "tool_calls",
        });
      },
    );
    fc.assert(property, { seed: 3, numRuns: 40 });
  });

  test("an answer with no call, or with one that is broken or cut off, stays text in full", () => {
    const call = written("Wait. ", [{ name: "weather", arguments: { city: "Oslo" } }]);
    for (const [answer, reason] of [
      ["1 < 2, {x} and [y] \n", "stop"],
      [call.split("Oslo")[0], "stop"],
      [call, "length"],
    ]) {
      expect(streamed(template, answer, 2, reason)).toMatchObject({ text: answer, calls: undefined, reason });
    }
  });
});

test("calls are read when a model changes the spaces, leaves out an id, or goes on in words", () => {
  const calls = [{ name: "weather", arguments: { days: 2 } }];
  const json = '{"name": "weather","arguments":{"days":2}}';
  expect(streamed(ASKING_ONLY, `<tool_call>${json}</tool_call> Done.`, 3)).toMatchObject({ calls, text: "\nDone." });
  expect(streamed(TOOL_TEMPLATES["a JSON list with ids"], `[CALLS][${json}, ${json}]`, 3)).toMatchObject({
    calls: [...calls, ...calls],
    text: "",
  });
  const bare = `<|python_tag|>${json.replace("arguments", "parameters")}`;
  expect(streamed(TOOL_TEMPLATES["one bare JSON object"], bare, 3)).toMatchObject({ calls, text: "" });
});

test.each([NO_TOOLS, PYTHON_CALLS, undefined])(
  "a template whose calls cannot be read is given no tools (case %#)",
  (template) => {
    expect(() => render(template, { user: "Rain?", tools: [WEATHER] })).toThrow("no support for tools");
  },
);

test("a template that only asks for calls gets its tools as Python prints them, and earlier calls in their turn's text", () => {
  const text = render(ASKING_ONLY, { history: HISTORY, tools: [WEATHER] });
  expect(text).toContain(
    `{'name': 'weather', 'description': "Tells a city's weather.", 'parameters': {'type': 'object',`,
  );
  expect(text).toContain("'strict': True}}}");
  expect(text).toContain(
    'assistant<|body|><tool_call>\n{"name": "weather", "arguments": {"city":"Oslo"}}\n</tool_call>\n<tool_call>',
  );
});

test.each([NO_TOOLS, TOOL_TEMPLATES["one bare JSON object"]])(
  "calls that a template has no place for are told in words (case %#)",
  (template) => {
    expect(render(template, { history: HISTORY })).toBe(
      "<|head|>user<|body|>Rain?<|end|><|head|>assistant<|body|>" +
        'I call the tool weather with {"city":"Oslo"}.\nI call the tool weather with {"city":"Lima"}.<|end|>' +
        "<|head|>user<|body|>The result of weather: Wet.\n\nThe result of weather: Dry.<|end|><|head|>assistant<|body|>",
    );
  },
);

test("names go to a template that shows them, and otherwise into the text only where they tell speakers apart", () => {
  const said = (...names: string[]) => ({ history: names.map((name) => ({ role: "user", name, content: "Hi." })) });
  const naming =
    "{% for message in messages if message.role == 'user' %}{{ message.name }}> {{ message.content }} {% endfor %}";
  expect(render(naming, said("Ann", "Bob"))).toBe("Ann> Hi. Bob> Hi. ");
  expect(render(undefined, said("Ann", "Bob"))).toBe("Input: Ann: Hi.\nInput: Bob: Hi.\nResponse:");
  expect(render(undefined, said("Ann", "Ann"))).toBe("Input: Hi.\nInput: Hi.\nResponse:");
});
