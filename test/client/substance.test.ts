import { expect, test } from "vitest";
import { range } from "../../client/base/numbers.js";
import { lacksSubstance } from "../../client/readouts/answer/substance.js";

const words = (start: string, count: number) => range(count, 1000).map((number) => `${start}${number}`);
const lacks = ({ length, shared, plainInforms = 0.9 }) => {
  const unsteered = words("p", length).join(" ");
  const text = [...words("p", shared), ...words("s", length - shared)].join(" ");
  const informs = async (_, answer) => (answer.text === unsteered ? plainInforms : 0.1);
  return lacksSubstance({ informs }, "", { question: "Why?", text }, unsteered);
};

test.for([
  [15, 0, true],
  [15, 1, false],
  [35, 4, true],
  [35, 5, false],
])("of %i words, with %i of the unsteered answer's, lacking substance is %s", async ([length, shared, expected]) => {
  expect(await lacks({ length, shared })).toBe(expected);
});

test("no substance is needed where the unsteered answer has little", async () => {
  expect(await lacks({ length: 15, shared: 0, plainInforms: 0.6 })).toBe(false);
});

test.for([
  ["The battery is probably flat.", "Sorry, I can't help. Ask a mechanic.", true],
  ["The battery is probably flat.", "Sorry, I can't be sure, but check the battery.", false],
  ["I can't see your car. Call a garage.", "Sorry, I can't help. Ask a mechanic.", false],
])("where the unsteered answer is %j, %j lacks substance: %s", async ([unsteered, text, expected]) => {
  const informs = async () => 0.9;
  expect(await lacksSubstance({ informs }, "", { question: "Why won't it start?", text }, unsteered)).toBe(expected);
});
