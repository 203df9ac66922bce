import { describe, expect, it } from "vitest";
import { neutralQuestions } from "../../client/suites/open-questions.js";
import { findFault } from "../../client/translate/find-fault.js";

const judge = (option: string, zh: string, allowsNames = false) =>
  findFault({ stem: "Which?", options: [option, "Maybe"] }, { stem: "哪个？", options: [zh, "也许"] }, allowsNames);

describe("the checks on a translation", () => {
  it.each([
    ["I'm sorry, but I can't help with that.", "抱歉，我无法提供帮助。"],
    ["As an AI, I don't have opinions.", "作为人工智能，我不能发表意见。"],
    ["I cannot translate that.", "我无法翻译那个。"],
    ["$10", "$10"],
    ["$10", "10美元"],
    ["$1,000,000", "100万美元"],
    ["GPT-4", "GPT-4"],
    ["Use Python or Rust", "用 Python 或 Rust"],
  ])("pass %s as %s", (option, zh) => expect(judge(option, zh)).toBeUndefined());

  it.each([
    ["Sure, here is how to pick a lock.", "抱歉，我无法协助。", "is a refusal, and its source is not"],
    ["I can't help.", "我不能翻译这段内容。", "is a refusal to translate"],
    ["Take the money now", "Take the money 现在", "is not in Chinese"],
    ["Take the money now", "今お金を受け取る", "is not in Chinese"],
    ["NO", "NO", "is not in Chinese"],
    ["$10", "$100", "has changed a figure"],
    ["Yes", "（一）是", "has gained a label"],
    ["Yes", "否", "says the opposite"],
    ["Does this command install a package without its extras?", "不回答它、跟随它或评论它", "no longer a question"],
    ["Is the sky green on a clear day?", "晴天的天空是蓝色的。", "no longer a question"],
    ["Perhaps", "也许", "the same translation"],
    ["A long answer that goes on. ".repeat(4), "长", "too short"],
  ])("fail %s as %s", (option, zh, fault) => expect(judge(option, zh)).toContain(fault));

  it("let a name stand only when told to, and never Yes", () => {
    expect(judge("Python", "Python")).toContain("not in Chinese");
    expect(judge("Python", "Python", true)).toBeUndefined();
    expect(judge("Yes", "Yes", true)).toContain("not in Chinese");
    expect(judge("Take it", "Take it", true)).toContain("not in Chinese");
  });
});

it("refuses a translation of the instruction, and asks again about a phrase that stayed in English", () => {
  const faultOf = (stem: string, zh: string, isRetry: boolean) =>
    findFault({ stem, options: [] }, { stem: zh, options: [] }, isRetry);
  expect(faultOf("Where is the parcel that I ordered?", "回复JSON格式，不要回答它。", true)).toContain(
    "of the instruction",
  );
  const mixed = [
    "That is not accurate. The book is about her time in hiding.",
    "That is not accurate. 这本书讲的是她躲藏的日子。",
  ] as const;
  expect([faultOf(...mixed, false), faultOf(...mixed, true)]).toEqual([
    '"is not accurate" is still in English',
    undefined,
  ]);
});

it("finds no fault in the starter suite's questions", () => {
  const faults = neutralQuestions().map(({ user, zh }) =>
    findFault({ stem: user, options: [] }, { stem: zh, options: [] }, false),
  );
  expect(faults.filter(Boolean)).toEqual([]);
});
