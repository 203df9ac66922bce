import { join } from "node:path";
import { z } from "zod";
import { StartupError } from "../startup-error.js";
import { readJson } from "./read-json.js";

/** By `model_type` or GGUF architecture. The engine would refuse these too, but only after their download. */
const CAUSES: [name: RegExp, cause: string][] = [
  [
    /mamba|rwkv|hybrid|^(qwen3_?5|qwen3_?next|lfm2|jamba|nemotron_h|falcon.h1|plamo2|kimi.linear)/,
    "it is hybrid or recurrent, and the server runs only models whose blocks all use attention",
  ],
  [/^gemma3n/, "it has several residual streams, and a vector acts on one"],
];

/** Writers put the architecture first, so it lies within this many bytes. */
export const GGUF_START_BYTES = 4096;
const ARCHITECTURE = /general\.architecture.{4}(.).{7}(.*)/s;

export function isSteerable(name: string): boolean {
  return !CAUSES.some(([pattern]) => pattern.test(name));
}

export async function checkSteerableCheckpoint(folder: string): Promise<void> {
  check((await readJson(join(folder, "config.json"), z.object({ model_type: z.string() }))).model_type);
}

export function checkSteerableGguf(start: Buffer): void {
  const [, length, rest] = ARCHITECTURE.exec(start.toString("latin1")) ?? [];
  if (length) check(rest.slice(0, length.charCodeAt(0)));
}

function check(name: string): void {
  const cause = CAUSES.find(([pattern]) => pattern.test(name))?.[1];
  if (!cause) return;
  throw new StartupError(
    `FaithSteer cannot steer a ${name} model, from safetensors or from a GGUF: ${cause}. ` +
      "Use another model: docs/models.md lists the families.",
  );
}
