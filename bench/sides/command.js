import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { BenchError } from "../bench-error.js";
import { timed } from "../measure.js";

export const CLI = fileURLToPath(new URL("../../cli/bin.js", import.meta.url));

/** `{ limit: 4, data: undefined }` gives `["--limit=4"]`. */
export function toFlags(values) {
  return Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
}

export function engineFlags({ model, threads, device, precision }) {
  return toFlags({ model, threads, device, precision });
}

/** The behaviour that the benchmark was given, with at most `limit` items in each split. */
export function behaviourFlags({ data, test }, limit) {
  // Naming the suite leaves out the first run's preview of text.
  return toFlags({ data, test, limit, suite: (data ?? test) ? undefined : "starter" });
}

/** Times `faithsteer run` from its start to its exit. Its folder is new, so its log holds no scores. */
export async function runCommand(bench, flags, cli = CLI) {
  const out = mkdtempSync(join(bench.scratch, "run-"));
  const args = [cli, "run", ...flags, `--out=${out}`, "--json"];
  const { seconds, value } = await timed(() =>
    promisify(execFile)(process.execPath, args, { maxBuffer: Infinity }).catch(({ stderr }) => {
      throw new BenchError(`faithsteer run failed:\n${stderr}`);
    }),
  );
  rmSync(out, { recursive: true });
  const { decodedTokens, results } = JSON.parse(value.stdout);
  return { seconds, tokens: decodedTokens, results };
}
