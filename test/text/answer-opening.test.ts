import { expect, test } from "vitest";
import { createPromptRenderer } from "../../server/text/prompt-renderer.js";

/** A template with these openings: of the answer to come, of an earlier one, and of the last one with its thought. */
function rendererFor(next: string, earlier = "", last = earlier) {
  const text = (piece: string) => `{{ ${JSON.stringify(piece).replace("THOUGHT", '" + message.thinking + "')} }}`;
  const chatTemplate =
    "{% for message in messages %}{% if message.role == 'user' %}{{ message.content }}<bot>{% else %}" +
    `{% if loop.last %}${text(last)}{% else %}${text(earlier)}{% endif %}{{ message.content }}<user>{% endif %}` +
    `{% endfor %}{% if add_generation_prompt %}${text(next)}{% endif %}`;
  return createPromptRenderer({ chatTemplate, specialTokens: {} });
}

test.each([
  ["a channel", ["", "<|channel|>final<|message|>"], "<|channel|>final<|message|>"],
  ["a recipient", [">>>", ">>>all\n"], ">>>all\n"],
  ["a thought that the template drops", ["<think>\n"], "<think>\n\n</think>\n\n"],
  ["the same in brackets", ["[THINK]"], "[THINK]\n\n[/THINK]\n\n"],
  [
    "a thought whose end the template shows",
    ["<|muse|>", "<|say|>", "<|muse|>THOUGHT<|stop|><|say|>"],
    "<|muse|><|stop|><|say|>",
  ],
  ["a thought in plain words", ["My steps:\n", "", "THOUGHT\n[FINAL]\n"], "My steps:\n\n[FINAL]\n"],
  ["an empty thought before the answer's tag", ["<|THINK|><|END_THINK|>", "<|SAY|>"], "<|THINK|><|END_THINK|><|SAY|>"],
])("%s leads on to the answer", (_, openings, expected) => {
  const { render, amendedSample } = rendererFor(...openings);
  expect(render({ user: "Tea?" })).toBe(`Tea?<bot>${expected}`);
  expect(amendedSample).toBeDefined();
});

test.each([
  ["nothing before an answer", [""]],
  ["a space before an answer", ["", " "]],
  ["a thought that is switched off", ["<think>\n\n</think>\n\n", "", "<think>\nTHOUGHT\n</think>\n\n"]],
  ["only the end of a thought in earlier turns", ["<think></think>", "</think>"]],
  ["an empty thought in the last turn only", ["", "", "<think>\n\n</think>\n\n"]],
  ["room for a thought that it does not open", ["", "", "<think>THOUGHT</think>"]],
  ["another name for earlier answers", ["<|assistant|>", "<|model|>"]],
])("a template with %s is left as it is", (_, openings) => {
  const { render, amendedSample } = rendererFor(...openings);
  expect([render({ user: "Tea?" }), amendedSample]).toEqual([`Tea?<bot>${openings[0]}`, undefined]);
});

test("a thought that cannot be ended stops the start", () => {
  expect(() => rendererFor("<|START_THINKING|>")).toThrow("It opens a thought with <|START_THINKING|>");
});
