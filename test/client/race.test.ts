import { expect, test } from "vitest";
import { dueAnotherLook } from "../../client/protocol/race.js";

const LOOKS = [6, 12, 24];
const strength = (look, score, broken = 0) => {
  const scores = Array.from({ length: LOOKS[look] }, (_, item) => score + (item % 2 ? 0.1 : -0.1));
  return { look, scores, harm: broken / LOOKS[look] - 0.05 };
};
const due = (leader, ...others) => dueAnotherLook([leader, ...others], leader, LOOKS.length, ({ harm }) => harm);

test("the leader gets a second look even when it is alone, and no third", () => {
  const leader = strength(0, 0.8);
  expect(due(leader, strength(0, 0.2))).toEqual([leader]);
  expect(due(strength(1, 0.8), strength(0, 0.2))).toEqual([]);
});

test("strengths that cannot be told apart go on together, until the items are used up", () => {
  const both = [strength(1, 0.8), strength(1, 0.8)];
  expect(due(...both)).toEqual(both);
  expect(due(strength(2, 0.8), strength(2, 0.8))).toEqual([]);
});

test("a rival that is just past the harm allowed goes on alone, and the leader follows only if it recovers", () => {
  const [leader, rival] = [strength(1, 0.7), strength(1, 0.8, 1)];
  expect(due(leader, rival)).toEqual([rival]);
  expect(due(leader, strength(2, 0.8, 2))).toEqual([]);
  expect(due(leader, strength(2, 0.7, 1))).toEqual([leader]);
});

test("a rival that is more than one item past the harm allowed is out at once", () => {
  expect(due(strength(1, 0.7), strength(1, 0.9, 2))).toEqual([]);
});
