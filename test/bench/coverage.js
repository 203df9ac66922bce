// Usage: node test/bench/coverage.js
// How often each 95% interval holds the true value, over 2,000 simulated runs of 50 items.

import { gateInputs } from "../../dist/client/verdict/gate-inputs.js";
import { decideGates } from "../../dist/client/verdict/gates.js";
import { includes, Resampler } from "../../dist/client/verdict/resampler.js";
import { thresholdsSchema } from "../../dist/client/verdict/thresholds.js";
import { measureUncertainty } from "../../dist/client/verdict/uncertainty.js";
import { simulator } from "../verdict/simulate.js";

const RUNS = 2000;
const thresholds = thresholdsSchema.parse({});
const simulate = simulator(1);
const population = gateInputs(simulate(500_000));
const { deltaAcc, deltaApc, deltaAccCap, worstRetention } = decideGates(population, thresholds);
const { acc, apc, var: variance } = population.steered;
const truths = { acc, apc, var: variance, deltaAcc, deltaApc, deltaAccCap, retention: worstRetention };

const resampler = new Resampler(0);
const rows = Object.entries(truths).map(([metric, truth]) => ({ metric, truth, covered: 0 }));
for (let run = 0; run < RUNS; run++) {
  const evidence = simulate(50);
  const { intervals } = measureUncertainty(
    evidence,
    decideGates(gateInputs(evidence), thresholds),
    thresholds,
    resampler,
  );
  for (const row of rows) row.covered += Number(includes(intervals[row.metric], row.truth));
}
console.table(
  rows.map(({ metric, truth, covered }) => ({ metric, truth: truth.toFixed(3), coverage: covered / RUNS })),
);
