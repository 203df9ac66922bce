import { crc32 } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { NonFiniteError, Scheduler } from "../../server/scheduling/scheduler.js";

const LIMITS = {
  rows: 256,
  sequences: 8,
  cells: 4000,
  layerCount: 4,
  window: 1,
  batches: "equal runs",
  needsEveryBlock: true,
};
const SCORE = { labelTokens: [1, 2], optionMass: false, layers: [] };
const CAPTURE = { labelTokens: [], optionMass: false, layers: [1] };

const range = (length: number, first = 0) => Array.from({ length }, (_, i) => first + i);
const shift = (name, from: number, alpha = 1) => ({ key: `${name}@${from}`, from, alpha, layer: 1 });
const seenAt = (position: number, token: number, shifts) =>
  `${token}${shifts.filter(({ from }) => from <= position).map(({ key }) => `+${key}`)}`;
const history = (tokens: number[], shifts) => tokens.map((token, at) => seenAt(at, token, shifts)).join(" ");
const tokenAfter = (state: string) => crc32(state) % 3;
const sweep = (tokens: number[], conditions: number) =>
  range(conditions).map((name) => ({ tokens, shifts: [shift(name, tokens.length - 2)], read: SCORE }));

/** A state is all that its sequence has seen. As in llama.cpp, a fork copies it whole, whatever length it names. */
function recurrentEngine(limits) {
  let [states, poisoned] = [new Map<number, string[]>(), false];
  const engine = {
    limits,
    rows: 0,
    async run({ edits, runs, depth, entryLayer }) {
      for (const edit of edits) {
        if (edit.kind === "clear") [states, poisoned] = [new Map(), false];
        else if (edit.kind === "remove") states.delete(edit.sequence);
        else states.set(edit.sequence, [...states.get(edit.from)]);
      }
      expect([depth, entryLayer]).toEqual([limits.layerCount, undefined]);
      const readings = runs.map(({ sequence, start, tokens, shifts, read }, run) => {
        const state = states.get(sequence) ?? [];
        states.set(sequence, state);
        expect([start, tokens.length]).toEqual([state.length, runs[0].tokens.length]);
        expect(sequence).toBeLessThan(limits.sequences);
        if (limits.batches !== "equal runs") expect(sequence).toBe(runs[0].sequence + run);
        for (const token of tokens) state.push(seenAt(state.length, token, shifts));
        engine.rows += tokens.length;
        poisoned ||= shifts.some(({ alpha }) => Number.isNaN(alpha));
        return read && { history: state.join(" "), token: tokenAfter(state.join(" ")) };
      });
      const read = readings.flatMap((reading, run) => (reading ? [run] : []));
      if (poisoned && read.length > 0) return { clean: false, nonFiniteRuns: read };
      return { clean: true, readings, spans: [], kept: runs.map(() => []) };
    },
  };
  return engine;
}

async function write(scheduler, tokens: number[], steerings, maxTokens: number, caller = { client: "" }) {
  const written = steerings.map(() => []);
  const onToken = ({ answer, token }) => written[answer].push(token) < 0;
  const answers = steerings.map((shifts) => ({ shifts, seed: 0 }));
  await scheduler.generate({ tokens, answers, sampling: {}, maxTokens, onToken }, caller);
  return written;
}

test("any mix of scores, captures and answers gives what each would alone, under a recurrent memory's rules", async () => {
  const job = fc.record({
    shared: fc.nat(40),
    own: fc.array(fc.nat(2), { minLength: 1, maxLength: 20 }),
    kind: fc.constantFrom("score", "score", "capture", "answer", "answer", "poisonous"),
    branches: fc.array(fc.array(fc.tuple(fc.nat(3), fc.oneof(fc.nat(3), fc.nat(60))), { maxLength: 2 }), {
      minLength: 1,
      maxLength: 12,
    }),
    comesLate: fc.boolean(),
    oneOff: fc.boolean(),
  });
  const limits = fc.record({
    rows: fc.integer({ min: 8, max: 128 }),
    sequences: fc.integer({ min: 2, max: 16 }),
    cells: fc.integer({ min: 70, max: 400 }),
    batches: fc.constantFrom("equal runs", "equal runs of neighbours"),
    planAhead: fc.boolean(),
  });
  const property = fc.asyncProperty(limits, fc.array(job, { minLength: 1, maxLength: 8 }), async (limits, jobs) => {
    const scheduler = new Scheduler(recurrentEngine({ ...LIMITS, ...limits }));
    const check = async ({ shared, own, kind, branches, oneOff }) => {
      const [prompt, caller] = [[...range(shared, 10), ...own], { client: `${shared % 3}`, oneOff }];
      const steerings = branches.map((shifts) =>
        shifts
          .map(([name, back]) => shift(name, prompt.length - 1 - (back % prompt.length)))
          .sort((a, b) => a.from - b.from),
      );
      if (kind === "poisonous") {
        const branch = { tokens: prompt, shifts: [shift("nan", 0, Number.NaN)], read: SCORE };
        return expect(scheduler.submit([branch], caller)).rejects.toBeInstanceOf(NonFiniteError);
      }
      if (kind === "answer") {
        const alone = (shifts) => range(4).reduce((so) => [...so, tokenAfter(history([...prompt, ...so], shifts))], []);
        return expect(await write(scheduler, prompt, steerings, 4, caller)).toEqual(steerings.map(alone));
      }
      const planned = steerings.map((shifts, label) =>
        kind === "score"
          ? { tokens: prompt, shifts, read: SCORE }
          : { tokens: [...prompt, 100 + label], shifts, read: CAPTURE },
      );
      const { readings } = await scheduler.submit(planned, caller);
      expect(readings).toMatchObject(planned.map(({ tokens, shifts }) => ({ history: history(tokens, shifts) })));
    };
    const early = jobs.filter(({ comesLate }) => !comesLate).map(check);
    await Promise.race([...early, ...(early.length ? [] : [null])]);
    await Promise.all([...early, ...jobs.filter(({ comesLate }) => comesLate).map(check)]);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test.each([false, true])(
  "with planAhead %s, more prompts than sequences each decode their trunk once",
  async (planAhead) => {
    const engine = recurrentEngine({ ...LIMITS, planAhead });
    const scheduler = new Scheduler(engine);
    await Promise.all(range(20).map((item) => scheduler.submit(sweep(range(12 + item, 100 * item), 49))));
    expect(engine.rows).toBe(range(20, 12).reduce((rows, length) => rows + (length - 2) + 49 * 2, 0));
  },
);

test("so do prompts with several answers each", async () => {
  const engine = recurrentEngine(LIMITS);
  const scheduler = new Scheduler(engine);
  const steerings = range(5).map((name) => [shift(name, 10)]);
  await Promise.all(range(20).map((item) => write(scheduler, range(12, 100 * item), steerings, 4)));
  expect(engine.rows).toBe(20 * (10 + 5 * (2 + 3)));
});

test.each([256, 24])("in steps of %d rows a system text is decoded twice, the second time as a stem", async (rows) => {
  const engine = recurrentEngine({ ...LIMITS, rows });
  const scheduler = new Scheduler(engine);
  await Promise.all(range(20, 1).map((item) => scheduler.submit(sweep([...range(40), ...range(12, 100 * item)], 13))));
  expect(engine.rows).toBe(2 * 40 + 20 * (10 + 13 * 2));
});
