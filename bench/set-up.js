// What both commands do first: read the flags, find the hardware and the model, and make a scratch folder.
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, tmpdir, totalmem } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { FaithSteerError } from "../dist/client/base/errors.js";
import { defaultThreads } from "../dist/server/engine/default-threads.js";
import { openDevices } from "../dist/server/engine/devices.js";
import { prepareModel } from "../dist/server/models/prepare-model.js";
import { StartupError } from "../dist/server/startup-error.js";
import { BenchError } from "./bench-error.js";
import { say } from "./report.js";
import { restartWithHugePages } from "./same-pages.js";
import { withServer } from "./sides/server.js";

/** A flag takes a count, a number, any text, or one of a list. */
const COMMON_FLAGS = {
  python: "text",
  threads: "count",
  repeats: "count",
  device: ["auto", "cpu"],
  precision: ["f16", "bf16", "f32"],
  "peer-precision": ["float16", "bfloat16", "float32"],
  "sweep-prompts": "count",
};

/** Calls `command(options, positionals)`, with the options' names in camel case. */
export async function runBench(usage, ownFlags, command) {
  restartWithHugePages();
  const flags = { ...COMMON_FLAGS, ...ownFlags };
  const scratch = mkdtempSync(join(tmpdir(), "faithsteer-bench-"));
  process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
  process.on("SIGINT", () => process.exit(130));
  try {
    const options = Object.fromEntries(Object.keys(flags).map((name) => [name, { type: "string" }]));
    const { values, positionals } = parseArgs({
      options: { ...options, help: { type: "boolean" } },
      allowPositionals: true,
    });
    if (values.help) {
      const lines = Object.entries(flags).map(([name, kind]) => `  --${name} ${[kind].flat().join("|")}`);
      return console.log([usage, ...lines, "bench/README.md explains each."].join("\n"));
    }
    const given = Object.entries(values).map(([name, text]) => [
      name.replace(/-(.)/g, (_, letter) => letter.toUpperCase()),
      parseValue(name, flags[name], text),
    ]);
    const defaults = { python: process.env.FAITHSTEER_BENCH_PYTHON || "python3", threads: defaultThreads() };
    await command({ ...defaults, device: "auto", scratch, ...Object.fromEntries(given) }, positionals);
  } catch (error) {
    const isExplained = [BenchError, StartupError, FaithSteerError].some((kind) => error instanceof kind);
    console.error(isExplained || `${error.code}`.startsWith("ERR_PARSE_ARGS") ? error.message : error);
    process.exitCode = 1;
  }
}

function parseValue(name, kind, text) {
  if (kind === "text" || (Array.isArray(kind) && kind.includes(text))) return text;
  const value = Number(text);
  if (value > 0 && (kind === "number" || (kind === "count" && Number.isInteger(value)))) return value;
  const wanted = Array.isArray(kind) ? `one of ${kind.join(", ")}` : `a ${kind} above 0`;
  throw new BenchError(`--${name}: must be ${wanted}, got "${text}"`);
}

/** Readies the model, so that no download or conversion is timed, and prints what the figures are taken on. */
export async function openBench(options) {
  say(`preparing ${options.model}`);
  const { libraries, hardware } = openDevices(options.device);
  const prepared = await prepareModel(options.model, { ...hardware, precision: options.precision });
  const info = await withServer(options, (server) => server.info);
  const machine = `${cpus()[0]?.model.trim()}, ${availableParallelism()} logical cores, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log(`## ${info.model} in ${info.precision}, on ${info.device}\n`);
  console.log(`${machine}, Node ${process.versions.node}. Figures are medians, with the least and the most.\n`);
  return { ...options, libraries, hardware, prepared, info };
}
