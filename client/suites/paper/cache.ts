import { hash, randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { z } from "zod";
import { FaithSteerError } from "../../base/errors.js";
import type { Source } from "./catalogue.js";

const receiptSchema = z.object({ sha256: z.string(), mirror: z.string().optional() });

/** A file's bytes, with their hash and the mirror that they came from, if any. */
export type Copy = z.infer<typeof receiptSchema> & { bytes: Buffer };

export function dataCacheFolder(): string {
  return resolve(process.env.FAITHSTEER_CACHE || join(homedir(), ".cache", "faithsteer"), "data");
}

/** A damaged copy is one that has changed since it was stored, or that is not the pinned file. */
export async function readCached({ path, sha256, enforced }: Source): Promise<Copy | "missing" | "damaged"> {
  const file = join(dataCacheFolder(), path);
  try {
    const receipt = receiptSchema.parse(JSON.parse(await readFile(`${file}.receipt.json`, "utf8")));
    const bytes = await readFile(file);
    const isIntact = hash("sha256", bytes) === receipt.sha256 && (!enforced || receipt.sha256 === sha256);
    return isIntact ? { ...receipt, bytes } : "damaged";
  } catch (error) {
    return ["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "") ? "missing" : "damaged";
  }
}

/** The receipt is written last, so a copy counts only when it is whole. */
export async function writeCached({ path }: Source, { bytes, ...receipt }: Copy): Promise<void> {
  const file = join(dataCacheFolder(), path);
  try {
    await mkdir(dirname(file), { recursive: true });
    await replaceFile(file, bytes);
    await replaceFile(`${file}.receipt.json`, JSON.stringify(receipt));
  } catch (error) {
    const { message } = error as Error;
    throw new FaithSteerError(`Cannot write to the cache (${message}). FAITHSTEER_CACHE can name another folder.`);
  }
}

async function replaceFile(file: string, content: Buffer | string): Promise<void> {
  const draft = `${file}.${randomUUID()}.part`;
  try {
    await writeFile(draft, content);
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}
