import { mkdirSync } from "node:fs";
import { afterAll, beforeAll, vi } from "vitest";
import { checkpointFiles } from "../models/tiny-checkpoint.js";
import { scratchFolder } from "./scratch.js";
import { startTestServer } from "./test-server.js";

export const TINY_WIDTH = 64;

/** A seeded model of three blocks on disk. It knows nothing, but runs a whole study in a moment. */
export function tinyModel(family = "llama", variation = {}) {
  const scratch = scratchFolder();
  mkdirSync(scratch.path("tiny"));
  const files = checkpointFiles(family, { config: { max_position_embeddings: 8192 }, ...variation });
  for (const [name, content] of Object.entries(files)) scratch.write(`tiny/${name}`, content);
  return { model: scratch.path("tiny"), env: { FAITHSTEER_CACHE: scratch.path("cache") } };
}

/** That model on the real engine, for the tests of the enclosing file or suite. */
export function tinyServer(options = {}, { model, env } = tinyModel()) {
  const server = {} as Awaited<ReturnType<typeof startTestServer>>;
  beforeAll(async () => {
    vi.stubEnv("FAITHSTEER_CACHE", env.FAITHSTEER_CACHE);
    Object.assign(server, await startTestServer({ model, threads: 1, ...options }).finally(() => vi.unstubAllEnvs()));
  });
  afterAll(() => server.stop());
  return server;
}
