// Baking a vector into a GGUF against copying that file. The proof, which runs the model, is not part of it.
import { execFileSync } from "node:child_process";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { interleave, summarise } from "../measure.js";
import { against, figure, printSection, withSpread } from "../report.js";

const MB = 1e6;
const SCRIPT = fileURLToPath(new URL("../sides/bake-main.js", import.meta.url));

export async function baking({ prepared, scratch, repeats }) {
  const path = join(scratch, "baked.gguf");
  const side = (kind) => () => {
    const sample = JSON.parse(execFileSync(process.execPath, [SCRIPT, JSON.stringify([kind, prepared, path])]));
    rmSync(path);
    return sample;
  };
  const { copy, ...bakes } = await interleave(
    Object.fromEntries(["copy", "bias", "projection"].map((kind) => [kind, side(kind)])),
    repeats,
  );
  const rows = Object.entries(bakes).map(([kind, samples]) => [
    kind,
    withSpread(summarise(samples)),
    ...against(summarise(samples).median / summarise(copy).median, { atMost: 3 }),
    figure(summarise(samples, "cpu").median),
    ...against(summarise(samples, "peak").most / MB, { atMost: 500 }),
  ]);
  printSection(
    `Baking ${figure(statSync(prepared.ggufPath).size / MB)} MB`,
    [
      ["", "Seconds", "Times the copy", "Target", "CPU seconds", "Peak MB", "Target"],
      ["copy", withSpread(summarise(copy)), "", "", figure(summarise(copy, "cpu").median), "", ""],
      ...rows,
    ],
    "Each side ends with its file flushed to the disk. A bake also hashes what it wrote. Memory is measured only on Linux.",
  );
}
