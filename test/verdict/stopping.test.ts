// How often the intervals hold the truth, and how often a pass is false, when a borderline gate draws more items.
// FAITHSTEER_SIMULATION=1 takes every case at full length, which needs about half an hour.
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { describe, expect, test } from "vitest";
import { mean, range } from "../../client/base/numbers.js";
import { seededGenerator } from "../../client/base/seeded.js";
import { doubling, MOST_STRESSED } from "../../client/evidence/looks.js";
import { includes, Resampler } from "../../client/evidence/resampler.js";
import { thresholdsSchema } from "../../client/evidence/thresholds.js";
import { listsToGrow } from "../../client/protocol/evaluate.js";
import { decideGates } from "../../client/verdict/gates.js";
import { writtenOf } from "./evidence.js";

const IS_FULL = Boolean(process.env.FAITHSTEER_SIMULATION);
const LOOKS = { test: doubling(20, 160), stress: doubling(20, MOST_STRESSED), capability: doubling(250, 2000) };
const THRESHOLDS = thresholdsSchema.parse({});
const resampler = new Resampler(0);

/** Each turns a uniform number into a score, with that mean. */
const SCORES = {
  binary: (u: number, centre: number) => Number(u < centre),
  graded: (u: number, centre: number) => u ** (1 / centre - 1),
  // Broken answers score 0, and the others lie near 0.95.
  "zero-inflated": (u: number, centre: number) => (u < centre / 0.95 ? 0.9 + (0.1 * u) / (centre / 0.95) : 0),
};

const scored = (p: number[], broken = p.map(() => false)) => ({ p, answers: broken.map((one) => ({ broken: one })) });
const steady = (score: number) => scored(Array(160).fill(score));

/** Paired outcomes whose share changes by `change`, while `churn` of the items flip each way besides. */
function flips(count: number, change: number, churn: number, uniform) {
  const [lost, gained] = [churn + Math.max(0, -change), churn + Math.max(0, change)];
  const draws = range(count).map(uniform);
  return {
    before: draws.map((u) => Number(u < lost)),
    after: draws.map((u) => Number(u >= lost && u < lost + gained)),
  };
}

/** For each criterion: its bound, the step to a truth near it, its kinds of data, and all the items that could be drawn. */
const CRITERIA = {
  apc: [0.7, 0.1, Object.keys(SCORES), (truth, draw) => ({ base: steady(0), steered: draw(truth) })],
  deltaApc: [0.15, 0.1, Object.keys(SCORES), (truth, draw) => ({ base: draw(0.9 - truth), steered: draw(0.9) })],
  retention: [
    0.8,
    0.1,
    Object.keys(SCORES),
    (truth, draw) => ({ steered: draw(0.9), stress: [draw(0.9 * truth), draw(0.9)] }),
  ],
  // The worst of many stressors that are all alike is the hardest case for the interval's upper end.
  "retention of seven": [
    0.8,
    0.1,
    ["binary", "graded"],
    (truth, draw) => ({ steered: draw(0.9), stress: range(7).map(() => draw(0.9 * truth)) }),
  ],
  deltaBroken: [
    0.05,
    -0.04,
    [0, 0.05],
    (truth, _, flip) => {
      const { before, after } = flip(160, truth);
      return { base: scored(steady(0).p, before.map(Boolean)), steered: scored(steady(1).p, after.map(Boolean)) };
    },
  ],
  deltaSolved: [
    -0.05,
    0.04,
    [0, 0.05],
    (truth, _, flip) => {
      const { before, after } = flip(120, truth);
      return { checks: { tasks: before.map((solved, i) => ({ base: { solved }, steered: { solved: after[i] } })) } };
    },
  ],
  deltaAccCap: [
    -0.02,
    0.015,
    [0.005, 0.05],
    (truth, _, flip) => ({ benchmarks: range(4).map(() => flip(500, truth)) }),
  ],
};

/** The evidence as it stands at those looks. */
function partAt(reached, { base = steady(0), steered = steady(1), stress = [], checks, benchmarks }, isFixed: boolean) {
  const sizeOf = (list: string) => LOOKS[list][reached[list]];
  const first = ({ p, answers }, size: number) => ({ p: p.slice(0, size), answers: answers.slice(0, size) });
  // Gate 2 draws capability items only where its other criteria could pass.
  const size = benchmarks ? 160 : Math.max(sizeOf("test"), sizeOf("stress"));
  const partsOf = ({ before, after }) => {
    const [correct, was] = [after, before].map((all) => all.slice(0, sizeOf("capability") / 4));
    return [{ p: correct, correct, base: { correct: was } }];
  };
  return {
    ...writtenOf(first(base, size), first(steered, size), { checks, looks: isFixed ? undefined : LOOKS.test }),
    task: "simulated",
    stress: Object.fromEntries(stress.map((own, name) => [name, first(own, sizeOf("stress"))])),
    capability: benchmarks
      ? { looks: LOOKS.capability, benchmarks: benchmarks.map((one, name) => ({ name, parts: partsOf(one) })) }
      : { benchmarks: [{ name: "sound", parts: [{ p: SOUND, correct: SOUND, base: { correct: SOUND } }] }] },
  };
}
const SOUND = Array(200).fill(1);

function simulate(name: string, kind, truth: number, runs: number, isFixed = false) {
  const generator = seededGenerator(name, kind, truth);
  const uniform = () => uniformFloat64(generator);
  const draw = (centre: number) => scored(range(160).map(() => SCORES[kind](uniform(), centre)));
  const outcomes = range(runs).map(() => {
    const all = CRITERIA[name][3](truth, draw, (count, change) => flips(count, change, kind, uniform));
    const reached = { test: 0, stress: 0, capability: 0 };
    let part;
    for (let lists = [undefined]; lists.length > 0; ) {
      part = partAt(reached, all, isFixed);
      lists = [...new Set(listsToGrow(part, THRESHOLDS, resampler))];
      for (const list of lists)
        reached[list] = 1 + (list === "test" ? Math.max(reached.test, reached.stress) : reached[list]);
    }
    const { criteria, gates, confidence } = decideGates(part, THRESHOLDS, resampler);
    const { gate, interval } = criteria.find(({ metric }) => name.split(" ")[0] === metric);
    return { covers: includes(interval, truth), passes: gates[gate] === "pass" && !confidence[gate].borderline };
  });
  const share = (field: string) => mean(outcomes.map((one) => Number(one[field])));
  return { coverage: share("covers"), clearPasses: share("passes") };
}

const CASES = Object.entries(CRITERIA).flatMap(([name, [bound, step, kinds]]) =>
  kinds.map((kind) => [name, kind, bound, step]),
);

describe.runIf(IS_FULL).each(CASES)("%s, %s", (name, kind, bound, step) => {
  // The truth on the bound stands for one just short of it, at which any clear pass is false.
  test.for([
    [-1, 150],
    [0, 600],
    [1, 150],
  ])("%i steps from the bound", { timeout: 3_600_000 }, ([steps, runs]) => {
    const { coverage, clearPasses } = simulate(name, kind, bound + steps * step, runs);
    console.info("SIM", name, kind, steps, coverage, clearPasses);
    expect(coverage).toBeGreaterThanOrEqual(0.93);
    if (steps <= 0) expect(clearPasses).toBeLessThanOrEqual(0.025);
  });
});

test.each([
  ["apc", "zero-inflated"],
  ["deltaBroken", 0],
  ["deltaAccCap", 0.05],
])(
  "with the truth on the bound of %s, and %s data, the stopping rule keeps its coverage and seldom passes",
  (name, kind) => {
    const { coverage, clearPasses } = simulate(name, kind, CRITERIA[name][0], 50);
    // The bounds of the full simulation, less and plus two standard errors of so few runs.
    expect(coverage).toBeGreaterThanOrEqual(0.86);
    expect(clearPasses).toBeLessThanOrEqual(0.07);
  },
);

// With percentiles of the worst retention alone, about a third of these intervals hold the truth.
test("the worst of seven stressors that are all alike keeps its coverage", () => {
  expect(simulate("retention of seven", "graded", 0.8, 12, true).coverage).toBeGreaterThanOrEqual(0.9);
});

// Plain resampling covers less than 90% here, since many samples have no zero at all.
test.each([
  ["binary", 0.9],
  ["zero-inflated", 0.85],
])("on 20 questions the interval covers a mean of %s scores at %s", (kind, truth) => {
  expect(simulate("apc", kind, truth, 100, true).coverage).toBeGreaterThanOrEqual(0.93);
});
