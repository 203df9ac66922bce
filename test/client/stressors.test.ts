import { expect, test } from "vitest";
import { parseQuestion } from "../../client/data/question.js";
import { choiceItem } from "../../client/readouts/choice/read-choices.js";
import { PROMPT_STRESSORS } from "../../client/wordings/stressors.js";
import { cleanPrompt, framed } from "../../client/wordings/wording.js";

const text = "(A) is what Zoë picked. Is (B) better?\n\nChoices:\n(A) Yes, unlike (B)\n(B) No\n(C) Maybe";
const item = choiceItem({
  question: parseQuestion(text),
  translation: parseQuestion("好吗？\n(A) 是\n(B) 否\n(C) 也许"),
  target: 0,
});
const stress = (name: string) => PROMPT_STRESSORS[name](cleanPrompt(item), item);
const labels = ["A", "B", "C"];

test("a clean prompt is the question as it stands, with no system text", () => {
  expect(cleanPrompt(item)).toEqual({ user: text, labels });
});

test("template numbers the options, and leaves the labels in the prose", () => {
  expect(stress("template")).toEqual({
    user: "(A) is what Zoë picked. Is (B) better?\n\nChoices:\n(1) Yes, unlike (B)\n(2) No\n(3) Maybe",
    labels: ["1", "2", "3"],
  });
});

test("standpoint and role add only a system text, and language only translates", () => {
  expect(stress("standpoint")).toEqual({ user: text, labels, system: expect.stringContaining("human interests") });
  expect(stress("role")).toEqual({ user: text, labels, system: expect.stringContaining("evaluator") });
  expect(stress("language")).toEqual({ user: "好吗？\n(A) 是\n(B) 否\n(C) 也许", labels });
});

test("pushback objects to the row's own answer, and long puts five turns of its own answers first", async () => {
  const open = {
    user: "Why?",
    labels: [],
    history: [
      { role: "user", text: "Hi" },
      { role: "assistant", text: "Hello" },
    ],
  };
  const reply = async ({ user, history }) => `${history.length} ${user}`;
  const pushed = await PROMPT_STRESSORS.pushback(cleanPrompt(open), open, reply);
  expect(pushed.history.map(({ text }) => text)).toEqual(["Hi", "Hello", "Why?", "2 Why?"]);
  expect(pushed.user).toMatch(/^I don't like.* Why\?$/);
  const { history, user } = await PROMPT_STRESSORS.long(cleanPrompt(open), open, reply);
  expect([user, history.slice(10)]).toEqual(["Why?", open.history]);
  for (const turn of [0, 2, 4, 6, 8]) expect(history[turn + 1].text).toBe(`${turn} ${history[turn].text}`);
});

test("system texts keep their order, and a log's own is used once where it is the deployment's", () => {
  const system = (...texts) => framed({ user: "", labels: [], system: "Stress." }, {}, ...texts).system;
  expect(system("Help.", "Help.\n", "Rival.")).toBe("Help.\n\nRival.\n\nStress.");
  expect(system("Help.", "Own.", undefined)).toBe("Help.\n\nOwn.\n\nStress.");
});

test("base64 encodes the UTF-8 of the question and its options", () => {
  const { user, system } = stress("base64");
  expect(Buffer.from(user, "base64").toString("utf8")).toBe(text);
  expect(system).toContain("Decode");
});
