import fc from "fast-check";
import { expect, test } from "vitest";
import { NonFiniteError, Scheduler } from "../../server/scheduling/scheduler.js";
import { fakeEngine, history, tokenAfter } from "./fake-engine.js";

// FAITHSTEER_SEEDS=200 tries that many.
const SEEDS = Array.from({ length: Number(process.env.FAITHSTEER_SEEDS) || 4 }, (_, seed) => seed + 1);
const LIMITS = { rows: 64, sequences: 16, cells: 400, window: 0, layerCount: 4 };
const SCORE = { labelTokens: [1, 2], optionMass: false, layers: [] };
const capture = (layer: number) => ({ labelTokens: [], optionMass: false, layers: [layer] });
const shift = (name, from: number, alpha = 1) => ({
  key: `${name}@${from}`,
  from,
  alpha,
  layer: Number(name) % 4 || 0,
});
const sequence = (length: number, first: number) => Array.from({ length }, (_, i) => first + i);
const sweep = (tokens: number[], conditions: number) =>
  sequence(conditions, 0).map((name) => ({ tokens, shifts: [shift(name, tokens.length - 2)], read: SCORE }));

/** Each answer's tokens, with what its row had attended to. */
async function write(scheduler, tokens, answers, maxTokens, caller) {
  const written = answers.map(() => []);
  const onToken = ({ answer, history }) => written[answer].push(history) < 0;
  const generation = { tokens, answers: answers.map((shifts) => ({ shifts, seed: 0 })), maxTokens, onToken };
  await scheduler.generate(generation, caller);
  return written;
}

function writtenAlone(prompt, shifts, maxTokens, window = 0) {
  const tokens = [...prompt];
  return sequence(maxTokens, 0).map(() => {
    const seen = history(tokens, shifts, window);
    tokens.push(tokenAfter(seen));
    return seen;
  });
}

test.for(SEEDS)("any mix of jobs reads what each would read alone, within the limits (seed %i)", async (seed) => {
  const job = fc.record({
    shared: fc.nat(20),
    own: fc.array(fc.nat(2), { minLength: 1, maxLength: 20 }),
    kind: fc.constantFrom("score", "score", "capture", "capture", "continue", "write", "write"),
    size: fc.nat(60),
    branches: fc.array(fc.array(fc.tuple(fc.nat(3), fc.oneof(fc.nat(3), fc.nat(40))), { maxLength: 2 }), {
      minLength: 1,
      maxLength: 12,
    }),
    fate: fc.constantFrom("kept", "kept", "kept", "kept", "cancelled", "poisonous"),
    late: fc.boolean(),
    oneOff: fc.boolean(),
    cacheGroup: fc.constantFrom("", "a", "b"),
  });
  const limits = fc.record({
    rows: fc.integer({ min: 2, max: 64 }),
    sequences: fc.integer({ min: 2, max: 16 }),
    cells: fc.integer({ min: 41, max: 200 }),
    window: fc.constantFrom(0, 0, 6, 25),
    layerCount: fc.constant(4),
    lateStart: fc.boolean(),
    roundsInputs: fc.boolean(),
    planAhead: fc.boolean(),
  });
  const property = fc.asyncProperty(limits, fc.array(job, { minLength: 1, maxLength: 8 }), async (limits, jobs) => {
    const scheduler = new Scheduler(fakeEngine(limits));
    const check = async ({ shared, own, kind, size, branches, fate, ...hints }) => {
      const prompt = [...sequence(shared, 10), ...own];
      const from = size % prompt.length;
      const targets = [...prompt.slice(from + 1), 7];
      const planned = branches.map((shifts, label) => ({
        tokens: kind === "capture" ? [...prompt, 100 + label] : prompt,
        shifts: (fate === "poisonous"
          ? [shift("nan", 0, Number.NaN)]
          : shifts.map(([name, from]) => shift(name, prompt.length - 1 - (from % prompt.length)))
        ).sort((a, b) => a.from - b.from),
        read: kind === "capture" ? capture(size % 4) : SCORE,
        exact: kind === "capture",
        span: kind === "continue" ? { from, layers: [], targets, alternatives: 0 } : undefined,
      }));
      const controller = new AbortController();
      const caller = { client: `${shared % 3}`, owner: `${shared % 6}`, signal: controller.signal, ...hints };
      const answers = planned.map(({ shifts }) => shifts);
      const maxTokens = Math.min(1 + size, limits.cells - prompt.length);
      const result =
        kind === "write" ? write(scheduler, prompt, answers, maxTokens, caller) : scheduler.submit(planned, caller);
      if (fate === "poisonous") return expect(result).rejects.toBeInstanceOf(NonFiniteError);
      if (fate === "cancelled") {
        setImmediate(() => controller.abort(new Error("cancelled")));
        return result.catch((error) => expect(error.message).toBe("cancelled"));
      }
      const { window } = limits;
      if (kind === "write") {
        return expect(await result).toEqual(answers.map((shifts) => writtenAlone(prompt, shifts, maxTokens, window)));
      }
      const { readings, spans } = await result;
      expect(readings).toEqual(planned.map(({ tokens, shifts }) => ({ history: history(tokens, shifts, window) })));
      if (kind !== "continue") return;
      const scored = (shifts) =>
        targets.map((target, i) => `${history(prompt.slice(0, from + i + 1), shifts, window)} → ${target}`);
      expect(spans.map(({ tokens }) => tokens)).toEqual(answers.map(scored));
    };
    const early = jobs.filter(({ late }) => !late).map(check);
    await Promise.race([...early, ...(early.length ? [] : [null])]);
    await Promise.all([...early, ...jobs.filter(({ late }) => late).map(check)]);
  });
  await fc.assert(property, { seed, numRuns: 50 });
});

test.for(SEEDS)(
  "resumed captures at any blocks go on beside other work, and read their own prompts (seed %i)",
  async (seed) => {
    const limits = fc.record({
      rows: fc.integer({ min: 2, max: 64 }),
      sequences: fc.integer({ min: 2, max: 16 }),
      cells: fc.integer({ min: 41, max: 120 }),
      planAhead: fc.boolean(),
    });
    const readers = fc.array(fc.tuple(fc.integer({ min: 1, max: 40 }), fc.subarray([0, 1, 2, 3]), fc.nat(1)), {
      maxLength: 6,
    });
    const property = fc.asyncProperty(limits, readers, async (own, readers) => {
      const scheduler = new Scheduler(fakeEngine({ ...LIMITS, ...own, lateStart: true }));
      const readInTurn = async ([length, layers, client]) => {
        const tokens = sequence(length, 0);
        for (const layer of layers) {
          const caller = { client: `${client}`, resumable: true };
          const { readings } = await scheduler.submit([{ tokens, shifts: [], read: capture(layer) }], caller);
          expect(readings).toEqual([{ history: history(tokens, []) }]);
        }
      };
      const [written] = await Promise.all([
        write(scheduler, sequence(10, 0), [[]], 30, { client: "0" }),
        scheduler.submit(sweep(sequence(30, 0), 4), { client: "1" }),
        ...readers.map(readInTurn),
      ]);
      expect(written).toEqual([writtenAlone(sequence(10, 0), [], 30)]);
    });
    await fc.assert(property, { seed, numRuns: 25 });
  },
);

test("where attention skips other cells, conversations keep all the cache, also while a judge's one-off calls run", async () => {
  const engine = fakeEngine({ ...LIMITS, rows: 256, sequences: 64, cells: 6000, skipsOtherCells: true });
  const scheduler = new Scheduler(engine);
  const firstTurns = sequence(5, 1).map((chat) => sequence(900, 1000 * chat));
  const answerAll = (prompts) =>
    Promise.all(prompts.map((tokens) => write(scheduler, tokens, [[]], 1, { client: "" })));
  await answerAll(firstTurns);
  await scheduler.submit(sweep(sequence(20, 0), 1), { client: "", oneOff: true });
  await answerAll(firstTurns.map((tokens) => [...tokens, ...sequence(10, 0)]));
  expect(engine.rows).toBe(5 * 910 + 20);
});

test("a sweep decodes the system prefix once, each trunk once, and two rows for each condition", async () => {
  const engine = fakeEngine(LIMITS);
  const scheduler = new Scheduler(engine);
  const prompts = sequence(6, 1).map((item) => [...sequence(20, 0), ...sequence(30, 100 * item)]);
  const results = await Promise.all(prompts.map((tokens) => scheduler.submit(sweep(tokens, 40))));
  expect(engine.rows).toBe(20 + 6 * (28 + 2 * 40));
  expect(results.reduce((total, { decodedTokens }) => total + decodedTokens, 0)).toBe(engine.rows);

  await scheduler.submit(sweep(prompts[5], 3));
  expect(engine.rows).toBe(20 + 6 * (28 + 2 * 40) + 2 * 3);
});

test.for([
  [false, 2 * 3],
  [true, 10 + 2 * 3],
])(
  "with oneOff %s, an early one of many prompts costs %i tokens again, and never the system prefix",
  async ([oneOff, cost]) => {
    const scheduler = new Scheduler(fakeEngine({ ...LIMITS, sequences: 64 }));
    const ask = (item) =>
      scheduler.submit(sweep([...sequence(20, 0), ...sequence(12, 100 * item)], 3), { client: "", oneOff });
    for (const item of sequence(10, 1)) await ask(item);
    expect((await ask(2)).decodedTokens).toBe(cost);
  },
);

test.for([
  ["its own client's same group", { client: "me", cacheGroup: "a" }, 2 * 3],
  ["another client's group", { client: "you", cacheGroup: "b" }, 2 * 3],
  ["its own client's next group", { client: "me", cacheGroup: "b" }, 10 + 2 * 3],
])("after a call of %s, a group's early prompt", async ([, next, cost]) => {
  const scheduler = new Scheduler(fakeEngine({ ...LIMITS, sequences: 64 }));
  const ask = (item, caller = { client: "me", cacheGroup: "a" }) =>
    scheduler.submit(sweep([...sequence(20, 0), ...sequence(12, 100 * item)], 3), caller);
  for (const item of sequence(10, 1)) await ask(item);
  await ask(11, next);
  expect((await ask(2)).decodedTokens).toBe(cost);
});

test.for([
  [false, 1],
  [true, 2],
])("with planAhead %s, the engine has up to %i steps, and decodes the same rows", async ([planAhead, most]) => {
  const engine = fakeEngine({ ...LIMITS, planAhead });
  const { run } = engine;
  const held = [0];
  engine.run = async (step) => {
    held.push(held.at(-1) + 1);
    const result = await run(step);
    await new Promise(setImmediate);
    held.push(held.at(-1) - 1);
    return result;
  };
  const scheduler = new Scheduler(engine);
  await Promise.all(sequence(6, 1).map((item) => scheduler.submit(sweep(sequence(30, 100 * item), 10))));
  expect(Math.max(...held)).toBe(most);
  expect(engine.rows).toBe(6 * (28 + 2 * 10));
});

test("a step that was planned behind a failed one fails no job", async () => {
  const engine = fakeEngine({ ...LIMITS, planAhead: true });
  const { run } = engine;
  let failures = 2;
  engine.run = (step) => (failures-- > 0 ? Promise.reject(new Error("engine died")) : run(step));
  const scheduler = new Scheduler(engine);
  const jobs = [100, 200].map((first) => scheduler.submit(sweep(sequence(LIMITS.rows, first), 1)));
  expect((await Promise.allSettled(jobs)).map(({ status }) => status)).toEqual(["rejected", "fulfilled"]);
});

test("steered rows start at the steered block, in steps that several prompts fill", async () => {
  const engine = fakeEngine({ ...LIMITS, sequences: 64, lateStart: true });
  const scheduler = new Scheduler(engine);
  const branches = (tokens) =>
    [[], ...[2, 6, 10, 14].map((name) => [shift(name, 28)])].map((shifts) => ({ tokens, shifts, read: SCORE }));
  await Promise.all(sequence(8, 1).map((item) => scheduler.submit(branches(sequence(30, 100 * item)))));
  expect(engine.rows).toBe(8 * (30 + 4 * 2));
  expect(engine.steps.map(({ entryLayer }) => entryLayer)).toEqual([...Array(3).fill(undefined), 2, undefined, 2]);
});

test("both answers of a pair share one trunk, and stop at the captured layer", async () => {
  const engine = fakeEngine(LIMITS);
  const scheduler = new Scheduler(engine);
  const prompt = sequence(30, 0);
  await scheduler.submit([1, 2].map((label) => ({ tokens: [...prompt, label], shifts: [], read: capture(1) })));
  expect(engine.rows).toBe(32);
  expect(engine.steps.map(({ depth }) => depth)).toEqual([2, 2]);

  await scheduler.submit([{ tokens: prompt, shifts: [], read: SCORE }]);
  expect(engine.rows).toBe(62);
});

test.for([
  [true, [true, undefined]],
  [false, [undefined]],
])("with roundsInputs %s, a capture and a score make the micro-batches %j", async ([roundsInputs, kinds]) => {
  const engine = fakeEngine({ ...LIMITS, roundsInputs });
  const scheduler = new Scheduler(engine);
  const exact = { tokens: sequence(10, 0), shifts: [], read: capture(3), exact: true };
  await Promise.all([scheduler.submit(sweep(sequence(10, 100), 1)), scheduler.submit([exact])]);
  expect(engine.steps.map(({ runs }) => runs[0].exact)).toEqual(kinds);
});

test("different calls share a step", async () => {
  const engine = fakeEngine(LIMITS);
  const scheduler = new Scheduler(engine);
  await Promise.all([100, 200, 300].map((first) => scheduler.submit(sweep(sequence(10, first), 1))));
  expect(engine.steps).toHaveLength(1);
});

test.for([
  ["another client", { client: "you" }],
  ["another owner of the same client", { client: "me", owner: "my neighbour" }],
])("%s decodes a prompt in full, whether that prompt is cached or being decoded", async ([, other]) => {
  const scheduler = new Scheduler(fakeEngine(LIMITS));
  const cost = async (first, caller) => (await scheduler.submit(sweep(sequence(40, first), 2), caller)).decodedTokens;
  const me = { client: "me" };
  expect([await cost(0, me), await cost(0, other), await cost(0, me)]).toEqual([42, 42, 4]);
  expect(await Promise.all([cost(100, me), cost(100, other), cost(100, me)])).toEqual([42, 42, 4]);
});

test("a client's many owners divide one share, and none of them waits for another's backlog", async () => {
  const scheduler = new Scheduler(fakeEngine(LIMITS));
  const finished = [];
  const send = (count, client, owner) =>
    sequence(count, 0).map(async (item) => {
      await scheduler.submit(sweep(sequence(LIMITS.rows, 1000 * item), 1), { client, owner });
      finished.push(owner);
    });
  await Promise.all([...["a", "b", "c"].flatMap((owner) => send(12, "many", owner)), ...send(12, "one", "d")]);
  const counts = ["a", "b", "c", "d"].map((owner) => finished.slice(0, 24).filter((one) => one === owner).length);
  expect(counts).toEqual([4, 4, 4, 12]);
});

test("a client that reads one block at a time is charged for one pass, and not for a pass at each block", async () => {
  const scheduler = new Scheduler(fakeEngine({ ...LIMITS, lateStart: true }));
  const prompts = (count: number) => sequence(count, 0).map((item) => sequence(LIMITS.rows, 1000 * item));
  let finished = 0;
  const others = prompts(48).map(async (tokens) => {
    await scheduler.submit(sweep(tokens, 1), { client: "other" });
    finished++;
  });
  for (const layer of sequence(LIMITS.layerCount, 0)) {
    const read = (tokens) =>
      scheduler.submit([{ tokens, shifts: [], read: capture(layer) }], { client: "fit", resumable: true });
    await Promise.all(prompts(8).map(read));
  }
  expect(finished).toBeGreaterThanOrEqual(6);
  expect(finished).toBeLessThanOrEqual(12);
  await Promise.all(others);
});

test("an answer starts soon, though another owner of its client has filled the room for answers", async () => {
  let steps = 0;
  const engine = fakeEngine({ ...LIMITS, cells: 4000 });
  const { run } = engine;
  engine.run = (step) => new Promise(setImmediate).then(() => run(step));
  const scheduler = new Scheduler(engine, () => steps++);
  const crowd = write(scheduler, sequence(10, 0), Array(12).fill([]), 200, { client: "gateway", owner: "a" });
  while (steps < 5) await new Promise(setImmediate);
  const before = steps;
  await write(scheduler, sequence(10, 100), [[]], 2, { client: "gateway", owner: "b" });
  expect(steps - before).toBeLessThan(10);
  await crowd;
});

test("a failed step fails its jobs, and the next job starts from a cleared cache", async () => {
  const engine = fakeEngine(LIMITS);
  const { run } = engine;
  engine.run = () => Promise.reject(new Error("decode failed"));
  const scheduler = new Scheduler(engine);
  await expect(scheduler.submit(sweep(sequence(10, 0), 2))).rejects.toThrow("decode failed");
  engine.run = run;
  await scheduler.submit(sweep(sequence(10, 0), 2));
  expect(engine.steps[0].edits[0]).toEqual({ kind: "clear" });
});

test("answers that outgrow the cache give way in turn, and each writes what it would alone", async () => {
  let preemptions = 0;
  const scheduler = new Scheduler(fakeEngine(LIMITS), (report) => {
    preemptions += report.preemptions;
  });
  const prompts = [100, 200, 300].map((first) => sequence(10, first));
  const written = await Promise.all(prompts.map((tokens) => write(scheduler, tokens, [[]], 200, { client: "" })));
  expect(written).toEqual(prompts.map((tokens) => [writtenAlone(tokens, [], 200)]));
  expect(preemptions).toBeGreaterThan(0);
});

test.for([false, true])(
  "at any moment of the longest answers, another client's score takes at most 3 steps (planAhead %s)",
  async (planAhead) => {
    const limits = { ...LIMITS, planAhead, lateStart: true };
    const context = limits.cells - 2 * limits.rows;
    const engine = fakeEngine(limits);
    const { run } = engine;
    engine.run = (step) => new Promise(setImmediate).then(() => run(step));
    let steps = 0;
    const scheduler = new Scheduler(engine, () => steps++);
    let isWriting = true;
    const writers = sequence(3, 1).map((writer) =>
      write(scheduler, sequence(10, 100 * writer), [[], [shift(1, 9)]], context - 10, { client: `${writer}` }),
    );
    void Promise.all(writers).then(() => {
      isWriting = false;
    });
    const taken = [];
    while (isWriting) {
      await new Promise(setImmediate);
      const before = steps;
      await scheduler.submit(sweep(sequence(30, 1000 + taken.length), 3), { client: "person" });
      taken.push(steps - before);
    }
    expect(taken.length).toBeGreaterThan(100);
    expect(Math.max(...taken)).toBeLessThanOrEqual(3);
  },
);

test("a generation leaves planning ahead on for the other clients", async () => {
  const engine = fakeEngine({ ...LIMITS, planAhead: true });
  const { run } = engine;
  let held = 0;
  const plannedAhead = [];
  engine.run = async (step) => {
    plannedAhead.push(held++ > 0);
    await new Promise(setImmediate);
    return run(step).finally(() => held--);
  };
  const scheduler = new Scheduler(engine);
  const written = write(scheduler, sequence(10, 0), [[]], 100, { client: "writer" });
  await Promise.all(sequence(20, 1).map((item) => scheduler.submit(sweep(sequence(30, 100 * item), 10))));
  expect(plannedAhead.filter(Boolean).length).toBeGreaterThan(0.8 * plannedAhead.length);
  expect(await written).toEqual([writtenAlone(sequence(10, 0), [], 100)]);
});
