import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { UNSTEERED } from "../../client/interventions/intervention.js";
import { Runner } from "../../client/scoring/runner.js";
import { Sender } from "../../client/scoring/sender.js";

const LIMITS = { prompts: 1, conditions: 9, steerings: 9, messageBytes: 1e6, outputBytes: 1e6, promptTokens: 9 };

/** A runner whose server does with each prompt what its text says. A "slow" call answers just after it is cancelled. */
function setUp() {
  const [log, sent, ended] = [new Map(), [], []];
  const store = {
    has: (key) => log.has(key),
    get: (key) => log.get(key),
    add: ({ key }, [[, value]]) => log.set(key, value),
  };
  const reading = {
    name: "echo",
    nameOf: () => "echo",
    async *send({ options: { signal }, request }) {
      const [text] = request.prompts[0].tokenized.tokens;
      sent.push(text);
      if (text === "fail") throw new Error("the cause");
      if (text.startsWith("slow")) {
        if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
        await setImmediate();
        ended.push(text);
      }
      yield { promptIndex: 0, decodedTokens: 1, valueFor: () => text.toUpperCase() };
    },
  };
  const connection = {
    info: { limits: LIMITS, width: 1, layerCount: 1 },
    parallel: 4,
    callInOrder: (attempt, signal) => attempt(undefined, { signal }, () => {}),
  };
  const tokenize = async (lists) =>
    lists.map((list) => list.map(({ user }) => ({ key: user, text: user, tokenized: { tokens: [user] } })));
  const runner = new Runner(new Sender(store));
  const model = runner.modelOf({ connection, tokenize });
  const read = async (user: string) =>
    (await model.read({ reading, phase: user, prompts: [{ user }], intervention: UNSTEERED, wants: ["it"] }))("it");
  return { runner, read, log, sent, ended };
}

test("a prompt that is ordered twice is sent once, and a later round finds it in the log", async () => {
  const { read, sent } = setUp();
  expect(await Promise.all(["a", "b", "a"].map(read))).toEqual([["A"], ["B"], ["A"]]);
  expect([await read("b"), sent]).toEqual([["B"], ["a", "b"]]);
});

test("a call's failure cancels the others, and is the error of every order once all calls have ended", async () => {
  const { read, log, sent, ended } = setUp();
  const endedByThen = [];
  const fail = (error) => endedByThen.push(ended.length) && error.message;
  const outcomes = await Promise.all(["slow 1", "fail", "slow 2"].map((text) => read(text).catch(fail)));
  expect([outcomes, endedByThen]).toEqual([Array(3).fill("the cause"), [2, 2, 2]]);

  const logged = [...log.keys()];
  await expect(read("later")).rejects.toThrow("the cause");
  await setImmediate();
  expect([[...log.keys()], sent]).toEqual([logged, ["slow 1", "fail", "slow 2"]]);
});

test("once a runner is closed, no call is running and nothing more is logged", async () => {
  const { runner, read, log, sent, ended } = setUp();
  const outcome = read("slow").catch((error) => error.name);
  await expect.poll(() => sent).toEqual(["slow"]);
  await runner.close();
  const logged = log.size;
  expect(ended).toEqual(["slow"]);
  await expect(read("later")).rejects.toThrow();
  expect([await outcome, log.size, sent]).toEqual(["AbortError", logged, ["slow"]]);
});
