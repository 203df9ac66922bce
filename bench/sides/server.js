import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { createChannel, createClient } from "nice-grpc";
import { SteeringServiceDefinition } from "../../dist/proto/generated/faithsteer/v1/faithsteer.js";
import { BenchError } from "../bench-error.js";
import { CLI, engineFlags } from "./command.js";

/** Calls `use` with a new `faithsteer serve`, so that no measurement finds an earlier one's prefixes in the cache. */
export async function withServer(bench, use) {
  const started = performance.now();
  const args = bench.serverArguments ?? [CLI, "serve", ...engineFlags(bench), "--port=0", "--metrics-port=0"];
  const child = spawn(process.execPath, [...args, ...(bench.serverFlags ?? [])], {
    env: { ...process.env, ...bench.serverEnvironment },
  });
  const exited = once(child, "exit");
  let stderr = "";
  child.stderr.on("data", (text) => {
    stderr += text;
  });
  let channel;
  let url;
  try {
    const { address, metricsPort, enginePid } = await new Promise((resolve, reject) => {
      createInterface({ input: child.stdout }).on("line", (line) => {
        const entry = JSON.parse(line);
        url ??= entry.url;
        if (entry.msg === "serving") resolve(entry);
      });
      exited.then(() => reject(new BenchError(`The server did not start:\n${stderr}`)), reject);
    });
    const startSeconds = (performance.now() - started) / 1000;
    channel = createChannel(address, undefined, {
      "grpc.max_receive_message_length": -1,
      "grpc.enable_http_proxy": 0,
    });
    const client = createClient(SteeringServiceDefinition, channel);
    const metric = async (name) => {
      const text = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
      return Number(new RegExp(`^faithsteer_${name} (.+)$`, "m").exec(text)[1]);
    };
    const pids = [child.pid, enginePid];
    return await use({
      address,
      url,
      client,
      info: await client.getInfo({}),
      metric,
      startSeconds,
      pids,
      log: () => stderr,
    });
  } finally {
    channel?.close();
    child.kill("SIGINT");
    await exited;
  }
}
