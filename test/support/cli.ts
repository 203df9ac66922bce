import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, vi } from "vitest";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const BIN = `${ROOT}cli/bin.js`;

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

/** Runs a command in this process, which saves the second that a new one takes. Only one can run at a time. */
export async function callCli(args: string[], { cwd = process.cwd(), env = {} }: Options = {}) {
  const { Config, settings } = await import("@oclif/core");
  settings.enableAutoTranspile = false;
  const [first, second, ...rest] = args;
  const isTopic = ["export", "data"].includes(first);
  const command = (await import(`${ROOT}cli/commands/${isTopic ? `${first}/${second}` : first}.ts`)).default;
  // With no list of commands, oclif loads none of the others.
  const pjson = { name: "faithsteer", version: "0.0.0", oclif: { bin: "faithsteer" } };
  const config = await Config.load({ root: ROOT, pjson });

  const output = { code: 0, stdout: "", stderr: "" };
  const record = (stream: string, end: string) => (written) => {
    output[stream] += written + end;
    return true;
  };
  const spies = [
    ...["stdout", "stderr"].map((stream) => vi.spyOn(process[stream], "write").mockImplementation(record(stream, ""))),
    vi.spyOn(console, "log").mockImplementation(record("stdout", "\n")),
    vi.spyOn(console, "error").mockImplementation(record("stderr", "\n")),
  ];
  const before = { cwd: process.cwd(), argv: process.argv, env: process.env, listeners: process.listeners("SIGINT") };
  const { npm_execpath: _, ...inherited } = process.env;
  Object.assign(process, { argv: [process.execPath, BIN, ...args], env: { ...inherited, ...env } });
  process.chdir(cwd);
  try {
    await command.run(isTopic ? rest : args.slice(1), config);
    output.code = Number(process.exitCode ?? 0);
  } catch (error) {
    if (!error.oclif) throw error;
    if (error.code !== "EEXIT") output.stderr += error.message;
    output.code = error.oclif.exit;
  } finally {
    for (const spy of spies) spy.mockRestore();
    process.chdir(before.cwd);
    Object.assign(process, { argv: before.argv, env: before.env, exitCode: undefined });
    for (const added of process.listeners("SIGINT"))
      if (!before.listeners.includes(added)) process.off("SIGINT", added);
  }
  return output;
}

/** What a command that must succeed prints with --json. */
export async function callForJson(args: string[], options: Options = {}) {
  const { code, stdout, stderr } = await callCli([...args, "--json"], options);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}
