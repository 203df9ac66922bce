import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { StartupError } from "../startup-error.js";

export interface FreeMemory {
  name: string;
  bytes: number;
}

const OUT_OF_MEMORY = /out of (device |host )?memory|(failed|unable) to allocate|allocation .*failed/i;

/** Explains a failure to allocate memory, which llama.cpp reports only in its log. `free` is from before the load. */
export function explainMisfit(error: unknown, ggufPath: string, free: FreeMemory[]): unknown {
  const cause = (error as Error).message.split("\n").find((line) => OUT_OF_MEMORY.test(line));
  if (!cause) return error;
  const weights = weightBytes(ggufPath);
  const room = free.reduce((total, { bytes }) => total + bytes, 0);
  const choices = [
    ...(weights < room ? ["a smaller --context, since the cache grows with it"] : []),
    "a smaller model, or a quantised GGUF of this one (which is another model)",
    "--precision bf16 or f16, if you asked for f32",
    ...(free[0].name === "CPU" ? [] : ["more GPUs, or fewer other programs on this one", "--device cpu"]),
  ];
  return new StartupError(
    `The model does not fit. Its weights take ${size(weights)}, its cache needs more, and ` +
      `${free.map(({ name, bytes }) => `${name} has ${size(bytes)} free`).join(", ")} (${cause.trim()}). ` +
      `The choices: ${choices.join("; ")}.`,
  );
}

function weightBytes(path: string): number {
  const stem = (name: string): string => name.replace(/-\d{5}(-of-\d{5}\.gguf)$/, "$1");
  const parts = readdirSync(dirname(path)).filter((name) => stem(name) === stem(basename(path)));
  return parts.reduce((total, name) => total + statSync(join(dirname(path), name)).size, 0);
}

function size(bytes: number): string {
  return bytes < 1e9 ? `${Math.ceil(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}
