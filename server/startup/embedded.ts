import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createRequire } from "node:module";
import type { ModelProgress } from "../models/prepare-model.js";
import { StartupError } from "../startup-error.js";
import type { LocalServerMessage } from "./embedded-main.js";
import type { ServerOptions } from "./start-server.js";

export interface LocalServerOptions
  extends Pick<ServerOptions, "model" | "threads" | "device" | "precision" | "context" | "lateStart"> {
  /** Follows the download and the conversion. */
  onProgress?: (progress: ModelProgress) => void;
}

/** Spread it into the options of `Study.open`. */
export interface LocalServer {
  servers: [address: string];
  /** A random token, which keeps the machine's other users from calling the server. */
  token: string;
  /** What the model runs on. */
  device: string;
  stop(): Promise<void>;
}

/** Starts a server on a free loopback port, in a child process that ends with this one, however this one ends. */
export async function startLocalServer({ onProgress, ...options }: LocalServerOptions): Promise<LocalServer> {
  const child = fork(createRequire(import.meta.url).resolve("#embedded-main"), {
    execArgv: [],
    stdio: ["ignore", 2, 2, "ipc"],
  });
  const exited = once(child, "exit");
  const stop = async (): Promise<void> => {
    if (child.connected) child.disconnect();
    await exited;
  };
  const token = randomUUID();
  const access = { host: "127.0.0.1", port: 0, tokens: { [token]: "owner" } };
  child.send({ ...options, ...access, hasOneUser: true } satisfies ServerOptions);
  try {
    return await new Promise((resolve, reject) => {
      child.on("message", (message: LocalServerMessage) => {
        if ("progress" in message) onProgress?.(message.progress);
        else if ("address" in message) resolve({ servers: [message.address], token, device: message.device, stop });
        else reject(new StartupError(message.error));
      });
      exited.then(
        ([code, signal]) => reject(new StartupError(`The server ended while loading (${signal ?? code}).`)),
        reject,
      );
    });
  } catch (error) {
    await stop();
    throw error;
  }
}
