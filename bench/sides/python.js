import { spawn, spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { withHugePages } from "../../dist/server/engine/huge-pages.js";
import { BenchError } from "../bench-error.js";

const PACKAGES = ["torch", "transformers", "steering_vectors"];

export function requirePython(python) {
  const check = `import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, ${JSON.stringify(PACKAGES)})))`;
  const { error, status } = spawnSync(python, ["-c", check]);
  if (status === 0) return;
  throw new BenchError(
    `The peers need a Python with PyTorch, but "${python}" ${error ? "cannot be run" : "lacks their packages"}. Run:\n` +
      "  python3 -m venv /tmp/peers && /tmp/peers/bin/pip install -r bench/requirements.txt\n" +
      "Then set FAITHSTEER_BENCH_PYTHON=/tmp/peers/bin/python, or give --python.",
  );
}

/** Starts a script of bench/peers. */
export function spawnPython(python, script, ...args) {
  const path = fileURLToPath(new URL(`../peers/${script}`, import.meta.url));
  return spawn(python, [path, ...args], {
    stdio: ["pipe", "pipe", "inherit"],
    env: { ...withHugePages(process.env), HF_HUB_DISABLE_PROGRESS_BARS: "1", TRANSFORMERS_VERBOSITY: "error" },
  });
}
