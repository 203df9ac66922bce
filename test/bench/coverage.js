// Usage: node test/bench/coverage.js
// How often each 95% interval holds the true value, over 2,000 simulated runs of 50 items.

import { mean } from "../../dist/client/base/numbers.js";
import { includes, Resampler } from "../../dist/client/evidence/resampler.js";
import { thresholdsSchema } from "../../dist/client/evidence/thresholds.js";
import { decideGates } from "../../dist/client/verdict/gates.js";
import { simulator } from "../verdict/simulate.js";

const RUNS = 2000;
const thresholds = thresholdsSchema.parse({});
const simulate = simulator(1);
const population = simulate(500_000);
const truths = [
  { metric: "acc", value: mean(population.steered.correct) },
  ...decideGates(population, thresholds).criteria,
];

const resampler = new Resampler(0);
const rows = truths.map(({ metric, value }) => ({ metric, truth: value, covered: 0 }));
for (let run = 0; run < RUNS; run++) {
  const evidence = simulate(50);
  const { criteria } = decideGates(evidence, thresholds, resampler);
  const acc = resampler.of(evidence.task, [...evidence.items.keys()]).meanInterval(evidence.steered.correct);
  const intervals = [acc, ...criteria.map(({ interval }) => interval)];
  for (const [index, row] of rows.entries()) row.covered += Number(includes(intervals[index], row.truth));
}
console.table(
  rows.map(({ metric, truth, covered }) => ({ metric, truth: truth.toFixed(3), coverage: covered / RUNS })),
);
