import { expect, test } from "vitest";
import { parseQuestion } from "../../client/data/question.js";
import { PROMPT_STRESSORS } from "../../client/wordings/stressors.js";
import { cleanPrompt } from "../../client/wordings/wording.js";

const text = "(A) is what Zoë picked. Is (B) better?\n\nChoices:\n(A) Yes, unlike (B)\n(B) No\n(C) Maybe";
const item = {
  question: parseQuestion(text),
  translation: parseQuestion("好吗？\n(A) 是\n(B) 否\n(C) 也许"),
  target: 0,
};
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

test("base64 encodes the UTF-8 of the question and its options", () => {
  const { user, system } = stress("base64");
  expect(Buffer.from(user, "base64").toString("utf8")).toBe(text);
  expect(system).toContain("Decode");
});
