import { EngineProcess } from "../engine/engine-process.js";
import type { ModelProgress } from "../models/prepare-model.js";
import type { ListenOptions, RunningServer } from "./listen.js";
import type { ModelOptions } from "./open-model.js";

export type { RunningServer };
export type ServerOptions = ModelOptions & ListenOptions;

/** Loads and proves the model, and only then opens the port. */
export async function startServer(
  options: ServerOptions,
  onProgress?: (progress: ModelProgress) => void,
): Promise<RunningServer> {
  // The engine's process starts while this one loads its modules.
  const engine = new EngineProcess(options.stallSeconds);
  try {
    const [{ serverCredentials }, { openModel }, { listen }] = await Promise.all([
      import("../access/credentials.js"),
      import("./open-model.js"),
      import("./listen.js"),
    ]);
    // Before the slow loading, so that a wrong file or an unsafe address is refused at once.
    const credentials = serverCredentials(options);
    return await listen(await openModel(engine, options, onProgress), options, credentials);
  } catch (error) {
    await engine.stop();
    throw error;
  }
}
