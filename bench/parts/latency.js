import { behaviourFlags, runCommand } from "../sides/command.js";
import { withDelay } from "../sides/delay-proxy.js";
import { withServer } from "../sides/server.js";
import { compareRuns } from "./compare-runs.js";

const ROUND_TRIP_MS = 50;

export async function latency(bench) {
  const runAt = (address) => runCommand(bench, [`--server=${address}`, ...behaviourFlags(bench, bench.items)]);
  const sides = {
    Loopback: () => withServer(bench, ({ address }) => runAt(address)),
    [`${ROUND_TRIP_MS} ms of round trip`]: () =>
      withServer(bench, ({ address }) => withDelay(address, ROUND_TRIP_MS, runAt)),
  };
  await compareRuns("A distant server", sides, { atMost: 1.05 }, bench.longRepeats);
}
