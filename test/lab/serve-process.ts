import { expect } from "vitest";
import { readMetrics } from "../support/metrics.js";
import { eventually, startUntil } from "../support/processes.js";

/** `faithsteer serve` in a process of its own, for the current test. */
export async function serve({ model, env }, ...flags: string[]) {
  const port = flags.includes("--port") ? [] : ["--port", "0"];
  const args = ["serve", "--model", model, "--threads", "1", "--metrics-port", "0", ...port, ...flags];
  const started = await startUntil(args, /Serving|Error/, { env });
  const logged = (message: string) =>
    started.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter(({ msg }) => msg === message);
  expect(started.stderr).toContain("Serving");
  await eventually(() => expect(logged("serving")).toHaveLength(1));
  const [{ address, metricsPort, enginePid }] = logged("serving");
  return Object.assign(started, { address, enginePid, metricsPort, logged, metrics: () => readMetrics(metricsPort) });
}
