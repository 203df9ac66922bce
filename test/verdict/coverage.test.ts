import { expect, test } from "vitest";
import { mean, range, subtract, variance } from "../../client/base/numbers.js";
import { includes, Resampler } from "../../client/evidence/resampler.js";
import { pairedScoreInterval } from "../../client/evidence/score-interval.js";
import { simulator } from "./simulate.js";

const RUNS = 2000;
const simulate = simulator(1);
const population = simulate(200_000);
const flips = ({ parts: [part] }) => subtract(part.correct, part.base.correct);
const changes = ({ steered, base }) => subtract(steered.p, base.p);
const coverage = (truth: number, intervalOf, runs = RUNS) =>
  mean(range(runs).map(() => Number(includes(intervalOf(), truth))));

test("ΔAPC's interval covers the truth in 92% of runs of 50 items or more", () => {
  const resamples = new Resampler(0).of("set", range(50));
  const covered = coverage(mean(changes(population)), () => resamples.meanInterval(changes(simulate(50))));
  expect(covered).toBeGreaterThanOrEqual(0.92);
  expect(covered).toBeLessThan(0.97);
});

test.each([[[50]], [[10, 40]]])("so does ΔACC_cap's, with benchmarks of sizes %j", (sizes) => {
  const covered = coverage(mean(flips(population.capability.benchmarks[0])), () =>
    pairedScoreInterval(
      simulate(1, sizes).capability.benchmarks.map((one) => ({
        weight: 1 / sizes.length,
        changes: flips(one),
        groups: range(flips(one).length),
      })),
    ),
  );
  expect(covered).toBeGreaterThanOrEqual(0.92);
});

test("the score interval's ends are where McNemar's test turns", () => {
  // Tango's statistic at a change of 0 is McNemar's, which for g gains and no losses is √g.
  const lowerEnd = (gains: number) =>
    pairedScoreInterval([{ weight: 1, changes: range(50).map((i) => Number(i < gains)), groups: range(50) }])[0];
  expect(lowerEnd(3)).toBeLessThan(0);
  expect(lowerEnd(4)).toBeGreaterThan(0);
});

test("VAR's interval covers the truth in 93% of runs", () => {
  const resamples = new Resampler(0).of("set", range(50));
  const covered = coverage(variance(changes(population)), () => resamples.varianceInterval(changes(simulate(50))), 500);
  expect(covered).toBeGreaterThanOrEqual(0.93);
  expect(covered).toBeLessThan(0.98);
});

test("five copies of each item, in one group, give the intervals of the items alone", () => {
  const run = simulate(40);
  const fivefold = (values) => values.flatMap((value) => Array(5).fill(value));
  const intervals = (repeat) => [
    new Resampler(0).of("set", repeat(range(40))).meanInterval(repeat(changes(run))),
    pairedScoreInterval([
      { weight: 1, changes: repeat(flips(run.capability.benchmarks[0])), groups: repeat(range(40)) },
    ]),
  ];
  expect(intervals(fivefold).flat()).toEqual(
    intervals((values) => values)
      .flat()
      .map((end) => expect.closeTo(end, 9)),
  );
});
