import { spawnSync } from "node:child_process";
import { withHugePages } from "../dist/server/engine/huge-pages.js";

/**
 * Gives plain llama.cpp, which runs in this process, the huge pages that the engine has. glibc reads its settings only
 * at a process's start, so the command runs again. Its children get the user's own settings back.
 */
export function restartWithHugePages() {
  const { FAITHSTEER_BENCH_OWN_TUNABLES: own, GLIBC_TUNABLES = "" } = process.env;
  if (process.platform !== "linux") return;
  if (own === undefined) {
    const env = { ...withHugePages(process.env), FAITHSTEER_BENCH_OWN_TUNABLES: GLIBC_TUNABLES };
    const args = [...process.execArgv, ...process.argv.slice(1)];
    process.exit(spawnSync(process.execPath, args, { env, stdio: "inherit" }).status ?? 1);
  }
  process.env.GLIBC_TUNABLES = own;
}
