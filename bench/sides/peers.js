import { once } from "node:events";
import { createInterface } from "node:readline";
import { BenchError } from "../bench-error.js";
import { say } from "../report.js";
import { peerWork } from "./peer-work.js";
import { spawnPython } from "./python.js";

export const PEER_TITLES = {
  "steering-vectors": "`steering-vectors`",
  "batched hook": "PyTorch, batched hook",
  "KV reuse": "PyTorch with KV reuse",
};

/** Calls `use` with the peers' process, which holds the model and sleeps on its input while another side runs. */
export async function withPeers(bench, use, precision = bench.peerPrecision) {
  const { checkpointFolder } = bench.prepared;
  if (!checkpointFolder) throw new BenchError("The peers need a safetensors checkpoint, but --model is a GGUF.");
  const child = spawnPython(bench.python, "main.py");
  const exited = once(child, "exit");
  // A dead process shows as the end of its output.
  child.stdin.on("error", () => {});
  const replies = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const ask = async (method, args) => {
    child.stdin.write(`${JSON.stringify([method, args])}\n`);
    const { done, value } = await replies.next();
    if (done) throw new BenchError(`The peers' process ended in "${method}". Its error is above.`);
    return JSON.parse(value);
  };

  try {
    say("loading the peers");
    // PyTorch has no Vulkan, so beside that back end the peers run on the CPU.
    const device = /CUDA/.test(bench.info.device) ? "cuda" : "cpu";
    const loaded = await ask("load", { folder: checkpointFolder, threads: bench.threads, device, precision });
    return await use({
      ...loaded,
      ask,
      /** One of a peer's runs again, untimed. */
      async inFloat32(peer, { work, batch }) {
        say(`running ${peer} in float32, to tell whose rounding it is`);
        const passes = work.map(({ pass }) => pass);
        return { ...(await ask("run_in_float32", { passes, peer, batch_tokens: batch })), work };
      },
      /** Gives the peers the calls' work, and returns a side for each peer named, at its fastest batch size. */
      async sidesFor(calls, names) {
        const work = peerWork(calls);
        await ask("assign", { passes: work.map(({ pass }) => pass) });
        const sides = {};
        for (const peer of names) {
          say(`choosing the batch size of ${peer}`);
          const batch = await ask("tune", { peer });
          sides[peer] = async () => ({ ...(await ask("run", { peer, batch_tokens: batch })), batch, work });
        }
        return sides;
      },
    });
  } finally {
    child.kill();
    await exited;
  }
}
