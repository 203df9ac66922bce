import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import pRetry from "p-retry";
import { BenchError } from "../bench-error.js";

const CONTEXT = 8192;

/** Calls `use` with the URL of a new llama-server, which must be on the PATH. */
export async function withLlamaServer({ threads }, flags, use) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await new Promise((resolve) => probe.close(resolve));
  const common = ["--offline", "--port", port, "--threads", threads, "--ctx-size", CONTEXT].map(String);
  const child = spawn("llama-server", [...common, ...flags], { stdio: "ignore" });
  await once(child, "spawn").catch(() => {
    throw new BenchError("llama-server is not on the PATH. conda-forge's llama.cpp package has it.");
  });
  const exited = once(child, "exit");
  try {
    const requireHealth = async () => {
      if (!(await fetch(`http://127.0.0.1:${port}/health`)).ok) throw new BenchError("llama-server did not start.");
    };
    await pRetry(requireHealth, { retries: 120, factor: 1 });
    return await use({ url: `http://127.0.0.1:${port}/v1` });
  } finally {
    child.kill();
    await exited;
  }
}
