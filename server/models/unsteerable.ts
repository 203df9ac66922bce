import { join } from "node:path";
import { z } from "zod";
import { StartupError } from "../startup-error.js";
import { readJson } from "./read-json.js";

/** Matches a `model_type` or a GGUF architecture. The engine would refuse these too, but only after their download. */
const SEVERAL_STREAMS = /^(gemma3n|deepseek(4|_v4)|qwen4_?exp)/;

/** Writers put the architecture first, so it lies within this many bytes. */
export const GGUF_START_BYTES = 4096;
const ARCHITECTURE = /general\.architecture.{4}(.).{7}(.*)/s;

export async function checkSteerableCheckpoint(folder: string): Promise<void> {
  check((await readJson(join(folder, "config.json"), z.object({ model_type: z.string() }))).model_type);
}

export function checkSteerableGguf(start: Buffer): void {
  const [, length, rest] = ARCHITECTURE.exec(start.toString("latin1")) ?? [];
  if (length) check(rest.slice(0, length.charCodeAt(0)));
}

function check(name: string): void {
  if (!SEVERAL_STREAMS.test(name)) return;
  throw new StartupError(
    `FaithSteer cannot steer a ${name} model, from safetensors or from a GGUF: it has several residual ` +
      "streams, and a vector acts on one. Use another model: docs/models.md lists the families.",
  );
}
