// `behaviour` and `limit` time the same command, so they share its runs.
import { mean } from "../../dist/client/base/numbers.js";
import { BenchError } from "../bench-error.js";
import { distinctTokens } from "../distinct-tokens.js";
import { interleave, summarise } from "../measure.js";
import { raceTable } from "../race.js";
import { against, figure, printSection, say, withSpread } from "../report.js";
import { behaviourFlags, engineFlags, runCommand } from "../sides/command.js";
import { withPeers } from "../sides/peers.js";
import { withPlainModel } from "../sides/plain-llama.js";
import { plainPrefill } from "../sides/plain-prefill.js";
import { recordCalls } from "../sides/recorder.js";
import { withServer } from "../sides/server.js";

const P_TOLERANCE = 0.04;

export async function wholeRun(bench) {
  const flags = behaviourFlags(bench, bench.items);
  say("recording a run's calls");
  const recorded = await withServer(bench, async (server) => ({
    ...(await recordCalls(server, (address) => runCommand(bench, [`--server=${address}`, ...flags]))),
    decoded: await server.metric("decoded_tokens_total"),
    stepSeconds: await server.metric("step_seconds_sum"),
  }));
  const prompts = recorded.calls.flatMap(({ request }) => request.prompts);
  const promptTokens = Math.round(mean(prompts.map(({ tokenized }) => tokenized.tokens.length)));

  const measure = async (peers, plain) => {
    const sides = {
      FaithSteer: () => runCommand(bench, [...engineFlags(bench), ...flags]),
      ...(await peers?.sidesFor(recorded.calls, ["KV reuse"])),
      ...(plain && { "plain prefill": plainPrefill(plain, bench.hardware, promptTokens) }),
    };
    const samples = await interleave(sides, bench.repeats);
    const notes = compareWithRecorded(samples.FaithSteer, recorded);
    if (plain) printLimit(samples, recorded, notes);
    if (peers) {
      const table = await raceTable(samples, peers, { "KV reuse": { atLeast: bench.behaviourTarget } });
      const items = `${recorded.results[0].base.p.length} test items, ${recorded.calls.length} calls`;
      printSection("One behaviour, from extraction to verdict", table, `${items}. ${peers.versions}.`, ...notes);
    }
  };
  const ifAsked = (part, open, use) => (bench.parts.includes(part) ? open(bench, use) : use());
  await ifAsked("behaviour", withPeers, (peers) => ifAsked("limit", withPlainModel, (plain) => measure(peers, plain)));
}

/** The peer is checked against the recorded run, so the timed runs must match that too. */
function compareWithRecorded(runs, recorded) {
  let otherChoices = 0;
  for (const [index, expected] of recorded.results.entries()) {
    for (const result of runs.map(({ results }) => results[index])) {
      // Rounding depends on the batches, and can tip a near-tie between two layers or strengths.
      const isSamePoint = result.layer === expected.layer && result.alpha === expected.alpha;
      otherChoices += Number(!isSamePoint);
      for (const kind of isSamePoint ? ["base", "steered"] : ["base"]) {
        if (result[kind].p.every((p, item) => Math.abs(p - expected[kind].p[item]) <= P_TOLERANCE)) continue;
        throw new BenchError(`Two runs' ${kind} p differ by more than ${P_TOLERANCE} for ${result.method}.`);
      }
    }
  }
  return otherChoices ? [`${otherChoices} timed results have another layer or α than the recorded run's.`] : [];
}

function printLimit(samples, { calls, decoded, seconds, stepSeconds }, notes) {
  const distinct = distinctTokens(calls);
  const rate = summarise(samples["plain prefill"], "rate");
  const ours = summarise(samples.FaithSteer);
  const limit = distinct / rate.median;
  printSection(
    "The limit",
    [
      ["", "FaithSteer", "The limit", "Ratio", "Target"],
      ["Tokens decoded", figure(decoded), figure(distinct), ...against(decoded / distinct, { atMost: 1.05 })],
      ["Seconds, start to exit", withSpread(ours), figure(limit), ...against(ours.median / limit, { atMost: 1.15 })],
    ],
    `Plain prefill: ${withSpread(rate)} tokens a second, in batches of ${samples["plain prefill"][0].batch}. ` +
      `On a running server the recorded run took ${figure(seconds)} s, ${figure(stepSeconds)} s of it in engine steps.`,
    ...notes,
  );
}
