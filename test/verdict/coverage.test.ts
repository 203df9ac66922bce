import { expect, test } from "vitest";
import { mean, range, subtract } from "../../client/numbers.js";
import { includes, percentileInterval, Resampler } from "../../client/verdict/resampler.js";
import { pairedScoreInterval } from "../../client/verdict/score-interval.js";
import { simulator } from "./simulate.js";

const RUNS = 2000;
const simulate = simulator(1);
const population = simulate(200_000);
const flips = ({ parts: [part] }) => subtract(part.correct, part.base.correct);
const coverage = (truth: number, intervalOf) => mean(range(RUNS).map(() => Number(includes(intervalOf(), truth))));

test("ΔAPC's interval covers the truth in 92% of runs of 50 items or more", () => {
  const resampler = new Resampler(0);
  const changes = ({ steered, base }) => subtract(steered.p, base.p);
  const covered = coverage(mean(changes(population)), () =>
    percentileInterval(resampler.means("set", changes(simulate(50)))),
  );
  expect(covered).toBeGreaterThanOrEqual(0.92);
  expect(covered).toBeLessThan(0.97);
});

test.each([[[50]], [[10, 40]]])("so does ΔACC_cap's, with benchmarks of sizes %j", (sizes) => {
  const covered = coverage(mean(flips(population.capability.benchmarks[0])), () =>
    pairedScoreInterval(
      simulate(1, sizes).capability.benchmarks.map((one) => ({ weight: 1 / sizes.length, changes: flips(one) })),
    ),
  );
  expect(covered).toBeGreaterThanOrEqual(0.92);
});

test("the score interval's ends are where McNemar's test turns", () => {
  // Tango's statistic at a change of 0 is McNemar's, which for g gains and no losses is √g.
  const lowerEnd = (gains: number) =>
    pairedScoreInterval([{ weight: 1, changes: range(50).map((i) => Number(i < gains)) }])[0];
  expect(lowerEnd(3)).toBeLessThan(0);
  expect(lowerEnd(4)).toBeGreaterThan(0);
});
