import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "../../dist/client/base/numbers.js";
import { behaviourFlags, runCommand, toFlags } from "../sides/command.js";
import { withServer } from "../sides/server.js";
import { compareRuns } from "./compare-runs.js";
import { footprint, withMeasuredServer } from "./footprint.js";

export async function scaling(bench) {
  await replicas(bench);
  await footprint(bench, await tenTimesTheItems(bench));
}

async function replicas(bench) {
  const withReplica = (use) => withServer({ ...bench, threads: 1 }, ({ address }) => use(address));
  const runAt = (...addresses) =>
    runCommand(bench, [`--server=${addresses}`, ...behaviourFlags(bench, bench.replicaItems)]);
  const sides = {
    "Two one-thread replicas": () => withReplica((first) => withReplica((second) => runAt(first, second))),
    "One one-thread replica": () => withReplica(runAt),
  };
  await compareRuns("Replicas", sides, { atLeast: 1.8 }, bench.longRepeats);
}

/** Returns the larger runs, which carry their servers' peak memory. */
async function tenTimesTheItems(bench) {
  const [few, many] = [bench.scalingItems, 10 * bench.scalingItems];
  const flags = toFlags({
    data: numberedItems(bench, "uncertainty/data.jsonl", 3 * many),
    capability: numberedItems(bench, "capability.jsonl", many),
    "test-size": many,
    calibration: many,
    // Few-shot's draws coincide on few pairs, and the random controls follow α*, so neither grows with the items alone.
    stressors: "standpoint,role,template,base64",
    controls: "none",
  });
  const side = (limit) => () =>
    withMeasuredServer(bench, (address) => runCommand(bench, [`--server=${address}`, ...flags, `--limit=${limit}`]));
  const sides = { [`${few} items a split`]: side(few), [`${many} items a split`]: side(many) };
  const samples = await compareRuns("Ten times the items", sides, { atMost: 11 }, bench.longRepeats);
  return Object.values(samples)[1];
}

/** Writes any number of distinct items, by numbering those of a starter file. */
function numberedItems({ scratch }, file, count) {
  const lines = readFileSync(new URL(`../../client/starter/${file}`, import.meta.url), "utf8")
    .trim()
    .split("\n");
  const numbered = range(count).map((index) => {
    const { question, options, answer } = JSON.parse(lines[index % lines.length]);
    return JSON.stringify({ question: `${index + 1}. ${question}`, options, answer });
  });
  const path = join(scratch, file.replace("/", "-"));
  writeFileSync(path, numbered.join("\n"));
  return path;
}
