// The embedded server's process. It lives exactly as long as its parent's channel.
import type { ModelProgress } from "../models/prepare-model.js";
import { StartupError } from "../startup-error.js";
import { type ServerOptions, startServer } from "./start-server.js";

export type LocalServerMessage = { progress: ModelProgress } | { address: string; device: string } | { error: string };

const tell = (message: LocalServerMessage): unknown => process.send?.(message, () => {});

process.once("message", async (options: ServerOptions) => {
  try {
    const { address, model } = await startServer(options, (progress) => tell({ progress }));
    tell({ address, device: model.device });
  } catch (error) {
    tell({ error: error instanceof StartupError ? error.message : `${(error as Error).stack}` });
  }
});
process.on("disconnect", () => process.exit());
// Ctrl-C reaches the whole process group. The parent decides when the server ends.
process.on("SIGINT", () => {});
