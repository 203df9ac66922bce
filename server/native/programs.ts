import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { StartupError } from "../startup-error.js";

/** Runs a program and returns its standard output. */
export async function runProgram(cwd: string, program: string, ...args: string[]): Promise<string> {
  // On Windows npm is a script for the shell.
  const shell = process.platform === "win32" && program === "npm";
  try {
    return (await promisify(execFile)(program, shell ? args.map((arg) => `"${arg}"`) : args, { cwd, shell })).stdout;
  } catch (error) {
    const { code, stderr, message } = error as Error & { code: unknown; stderr?: string };
    if (code === "ENOENT") throw new StartupError(`${program} is not installed.`);
    throw new StartupError(`${program} failed:\n${(stderr || message).trim()}`);
  }
}

/** Downloads an npm package, which npm checks against its digest, and unpacks one of its files under `folder`. */
export async function unpackFrom(name: string, file: string, folder: string): Promise<string> {
  // With no network, npm's default retries would take over a minute.
  const flags = ["--loglevel=error", "--json=false", "--fetch-retries=1", "--fetch-retry-mintimeout=1000"];
  // It runs in the current folder, so that the project's own npm settings apply.
  const archive = await runProgram(".", "npm", "pack", ...flags, `--pack-destination=${folder}`, name);
  await runProgram(folder, "tar", "-xzf", archive.trim(), `package/${file}`);
  return join(folder, "package", file);
}

export async function inScratchFolder<T>(parent: string, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(parent, "faithsteer-setup-"));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
