import { join } from "node:path";

import { Config } from "@oclif/core";
import { vi } from "vitest";

// With the package's own settings, oclif would load every built command.
const config = await Config.load({
  root: import.meta.dirname,
  pjson: { name: "faithsteer", version: "0.0.0", oclif: {} },
});

/** Runs a command in this process, which saves the second that each start of the CLI takes. */
export async function call(...words: string[]) {
  const depth = words[0] === "export" ? 2 : 1;
  const { default: Command } = await import(
    join(import.meta.dirname, "../../cli/commands", `${words.slice(0, depth).join("/")}.ts`)
  );
  const said = { stdout: "", stderr: "" };
  const into = (name: string) => (text) => {
    said[name] += text;
    return true;
  };
  const spies = [
    ...["stdout", "stderr"].map((name) => vi.spyOn(process[name], "write").mockImplementation(into(name))),
    vi.spyOn(console, "error").mockImplementation(into("stderr")),
  ];
  const argv = process.argv;
  process.argv = ["node", "faithsteer", ...words];
  try {
    await Command.run(words.slice(depth), config);
    return { ...said, code: process.exitCode ?? 0 };
  } catch (error) {
    if (!error.oclif) throw error;
    return { ...said, code: error.oclif.exit };
  } finally {
    for (const spy of spies) spy.mockRestore();
    Object.assign(process, { argv, exitCode: undefined });
  }
}
