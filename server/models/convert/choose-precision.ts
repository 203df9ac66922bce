import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cacheFolder } from "../../cache-folder.js";
import { createOnce } from "../create-once.js";
import type { OnProgress } from "../progress.js";
import type { MatchedTensor } from "./match-tensors.js";
import type { Precision } from "./number-formats.js";
import { convertTensor, targetOf } from "./tensor-converter.js";

/** What the device says about the two 16-bit formats. */
export interface Speeds {
  /** Whether it multiplies bf16 itself, and so at least as fast as f16. */
  fastBf16: boolean;
  /** Whether summing f16 products in f32 makes it copy the weights for every product, as CUDA does. */
  slowF16?: boolean;
}

/** The fastest precision that keeps the weights. `filesDigest` names the checkpoint's files. */
export async function choosePrecision(
  tensors: MatchedTensor[],
  { fastBf16, slowF16 }: Speeds,
  filesDigest: string,
  onProgress: OnProgress,
): Promise<Precision> {
  if (!fastBf16) return "f16";
  const matrices = tensors.filter((tensor) => targetOf(tensor, "bf16").format === "bf16");
  if (matrices.some(({ format }) => format === "bf16")) return "bf16";
  if (!slowF16) return "f16";
  // Many checkpoints were trained in bf16 and saved in f16 or f32. Finding that out reads them whole, so it is remembered.
  const memo = join(cacheFolder(), "digests", `${filesDigest}.precision`);
  const draft = `${memo}.partial`;
  await createOnce(memo, draft, async () => writeFile(draft, (await fitBf16(matrices, onProgress)) ? "bf16" : "f16"));
  return (await readFile(memo, "utf8")) as Precision;
}

async function fitBf16(matrices: MatchedTensor[], onProgress: OnProgress): Promise<boolean> {
  const total = matrices.reduce((sum, { stored }) => sum + stored.bytes, 0);
  let done = 0;
  for (const matrix of matrices) {
    for await (const { buffer, byteOffset, length } of convertTensor(matrix, "f32")) {
      // A bf16 number is the upper half of a float32.
      const halves = new Uint16Array(buffer, byteOffset, length / 2);
      for (let low = 0; low < halves.length; low += 2) if (halves[low] !== 0) return false;
    }
    done += matrix.stored.bytes;
    onProgress({ activity: "Checking whether bf16 holds the weights", done, total });
  }
  return true;
}
