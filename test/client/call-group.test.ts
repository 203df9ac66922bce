import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { CallGroup } from "../../client/scoring/call-group.js";

/** A call that ends only when it is cancelled, and a moment after that. */
const slowToEnd = (ended) => async (signal) => {
  await new Promise((resolve) => signal.addEventListener("abort", resolve));
  await setImmediate();
  ended.push(true);
  throw new Error("cancelled");
};

test("a later call's failure is what the reader of an earlier one gets, once all have ended", async () => {
  const ended = [];
  const work = CallGroup.run((group) => {
    const first = group.send([slowToEnd(ended)]);
    group.send([() => Promise.reject(new Error("the cause")), slowToEnd(ended)]);
    return first;
  });
  await expect(work).rejects.toThrow("the cause");
  expect(ended).toHaveLength(2);
});

test("a reader that fails leaves no call running", async () => {
  const ended = [];
  const work = CallGroup.run(async (group) => {
    group.send([slowToEnd(ended)]);
    throw new Error("the reader");
  });
  await expect(work).rejects.toThrow("the reader");
  expect(ended).toHaveLength(1);
});
