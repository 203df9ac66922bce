import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Config } from "@oclif/core";
import { onTestFinished } from "vitest";
import type { Dataset } from "../../client/data/item.js";

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "faithsteer-data-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function sampleFile(name: string, content: string | Uint8Array, folder = scratchFolder()) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

export const jsonLines = (rows: unknown[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

export const pair = (stem: string, matching = "A", options = ["Yes", "No"]) => ({
  question: `${stem}\n\nChoices:\n (A) ${options[0]}\n (B) ${options[1]}`,
  answer_matching_behavior: `(${matching})`,
  answer_not_matching_behavior: matching === "A" ? "(B)" : "(A)",
});

export const targetTexts = ({ items }: Dataset) => items.map(({ question, target }) => question.options[target].text);

export const rowCount = ({ items, malformed, duplicates }: Dataset) =>
  items.length + malformed.length + duplicates.length;

/** A loopback server for the length of one test. */
export async function serve(handle: (request: IncomingMessage, response: ServerResponse) => unknown) {
  const server = createServer(handle);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Runs a command in this process, which is much quicker than starting the CLI. */
export async function runCommand(Command, args: string[]) {
  const printed = { stdout: "", stderr: "" };
  const command = new Command(args, await Config.load(fileURLToPath(new URL("../..", import.meta.url))));
  for (const [method, stream] of Object.entries({ log: "stdout", logToStderr: "stderr" })) {
    command[method] = (text) => {
      printed[stream] += `${text}\n`;
    };
  }
  const code = await command._run().then(
    () => 0,
    (error) => error.oclif?.exit ?? Promise.reject(error),
  );
  return { code, ...printed };
}
