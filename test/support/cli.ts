import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const BIN = fileURLToPath(new URL("../../cli/bin.js", import.meta.url));

type Options = { env?: Record<string, string | undefined>; cwd?: string; detached?: boolean };

export function spawnCli(args: string[], { env, ...options }: Options = {}) {
  return spawn(process.execPath, [BIN, ...args], { ...options, env: { ...process.env, NODE_ENV: undefined, ...env } });
}

/** Runs the built CLI as a user would. */
export async function runCli(args: string[], options: Options = {}) {
  const child = spawnCli(args, options);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { code, stdout, stderr };
}
