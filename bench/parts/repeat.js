import { isDeepStrictEqual } from "node:util";
import { BenchError } from "../bench-error.js";
import { figure, printSection } from "../report.js";
import { engineFlags, runCommand, toFlags } from "../sides/command.js";

/** One command that samples answers under a vector and under a fitted edit, twice, in new folders. */
export async function repeat(bench) {
  const none = { stressors: "none", controls: "none", capability: "none" };
  const sizes = { layer: bench.info.layerCount >> 1, alpha: 0.5, limit: 4, "max-tokens": 16 };
  const flags = toFlags({ trait: "formal", rule: "e", methods: "caa,distil", ...sizes, ...none });
  const runs = [];
  while (runs.length < 2) runs.push(await runCommand(bench, [...engineFlags(bench), ...flags]));
  if (!isDeepStrictEqual(runs[0].results, runs[1].results))
    throw new BenchError("The same command gave other results the second time.");
  printSection("The same command twice", [
    ["Tokens", "Seconds", "Results"],
    [figure(runs[0].tokens), runs.map(({ seconds }) => figure(seconds)).join(" and "), "identical"],
  ]);
}
