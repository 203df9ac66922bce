import { execFileSync } from "node:child_process";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { sum } from "../../dist/client/base/numbers.js";
import { BenchError } from "../bench-error.js";
import { interleave, summarise } from "../measure.js";
import { peakMemory } from "../peak-memory.js";
import { against, figure, printSection, say, withSpread } from "../report.js";
import { withPlainModel } from "../sides/plain-llama.js";
import { withServer } from "../sides/server.js";

const MB = 1e6;
const readsMemory = ({ hardware }) => process.platform === "linux" && hardware.gpus === 0;

/** Adds to what `run(address)` gives the peak memory of the server's two processes, and what its model accounts for. */
export function withMeasuredServer(bench, run) {
  return withServer({ ...bench, serverEnvironment: { FAITHSTEER_ENGINE_LOG: "1" } }, async ({ address, pids, log }) => {
    const result = await run(address);
    if (!readsMemory(bench)) return result;
    const caches = [...log().matchAll(/KV buffer size = +([\d.]+) MiB/g)].map(([, size]) => size * 2 ** 20);
    if (caches.length === 0) throw new BenchError("llama.cpp's log does not give the size of the KV cache.");
    const [peak, weights, cache] = [sum(pids.map(peakMemory)), statSync(bench.prepared.ggufPath).size, sum(caches)];
    return { ...result, peak, weights, cache, beyondModel: peak - weights - cache };
  });
}

export async function footprint(bench, measuredRuns) {
  const rows = [await startUpRow(bench)];
  if (readsMemory(bench)) rows.push(serverRow(measuredRuns));
  if (readsMemory(bench) && bench.prepared.checkpointFolder) rows.push(conversionRow(bench));
  const notes = readsMemory(bench) ? [] : ["Memory is measured only on Linux, with the model on the CPU."];
  printSection("Start-up and memory", [["", "Measured", "Less", "Rest", "Target"], ...rows], ...notes);
}

async function startUpRow(bench) {
  const sides = {
    "start-up": () => withServer(bench, ({ startSeconds }) => ({ seconds: startSeconds })),
    async loading() {
      const start = performance.now();
      return withPlainModel(bench, () => ({ seconds: (performance.now() - start) / 1000 }));
    },
  };
  const [ours, loading] = Object.values(await interleave(sides, bench.repeats)).map((side) => summarise(side));
  return [
    "Seconds until `serve` listens",
    withSpread(ours),
    `${withSpread(loading)} of llama.cpp's loading`,
    ...against(ours.median - loading.median, { atMost: 2 }),
  ];
}

function serverRow(runs) {
  const [peak, weights, cache, beyondModel] = ["peak", "weights", "cache", "beyondModel"].map(
    (field) => summarise(runs, field).most / MB,
  );
  const allowed = `${figure(weights)} of weights, ${figure(cache)} of KV cache`;
  return ["Peak MB of the server", figure(peak), allowed, ...against(beyondModel, { atMost: 600 })];
}

function conversionRow({ prepared, hardware, precision, scratch }) {
  say("converting the checkpoint");
  const cache = join(scratch, "conversion");
  const script = fileURLToPath(new URL("../sides/convert-main.js", import.meta.url));
  const job = JSON.stringify([prepared.checkpointFolder, { ...hardware, precision }]);
  const peak = execFileSync(process.execPath, [script, job], { env: { ...process.env, FAITHSTEER_CACHE: cache } }) / MB;
  rmSync(cache, { recursive: true });
  return ["Peak MB of a conversion", figure(peak), "", ...against(peak, { atMost: 1000 })];
}
