import { printable } from "../../client/entry/base.js";
import type { Result } from "../../client/entry/report.js";
import type { RunFlags } from "../flags.js";
import { enforceGates } from "../required-gates.js";

/** What a command prints: `json` with --json, and else `text`. */
export interface Output {
  json: unknown;
  text: string;
  /** What --require applies to. */
  results?: Result[];
}

export function print({ json, text, results = [] }: Output, flags: Pick<RunFlags, "json" | "require">): void {
  process.stdout.write(`${flags.json ? JSON.stringify(json) : printable(text)}\n`);
  enforceGates(flags.require, results);
}
