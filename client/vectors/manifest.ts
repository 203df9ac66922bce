import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { resolve } from "../base/check-input.js";
import { FaithSteerError } from "../base/errors.js";
import { parseStamped } from "../base/format.js";

export const MANIFEST_FILE = "export.json";

const count = z.int().min(0);
const split = z.object({ items: count, digest: z.string() });

/** What an export was made from. A method's folder carries a copy, which ties its vectors to just that. */
export const manifestSchema = z.object({
  model: z.string(),
  precision: z.string(),
  fingerprint: z.string(),
  width: count,
  /** One for each task and seed. */
  tasks: z.array(
    z.object({
      task: z.string(),
      seed: count,
      folder: z.string().regex(/^[^./\\][^/\\]*$/, "must be one folder's name"),
      layer: count,
      splits: z.object({ extraction: split, calibration: split, test: split }),
      /** A digest of the extraction prompts' tokens. */
      tokens: z.string(),
    }),
  ),
});

export type Manifest = z.output<typeof manifestSchema>;
export type ManifestEntry = Manifest["tasks"][number];

export async function readManifest(folder: string): Promise<Manifest> {
  const file = join(folder, MANIFEST_FILE);
  const json = await readFile(file, "utf8").catch((error: Error) => {
    throw new FaithSteerError(
      `${folder}: must hold a copy of the ${MANIFEST_FILE} that its vectors were made from (${error.message})`,
    );
  });
  return resolve(manifestSchema, parseStamped(file, "export", json), `${file}: export`);
}

const digest = (value: unknown): string => hash("sha256", JSON.stringify(value), "base64url").slice(0, 22);

export function describeSplit(identities: unknown[]): z.output<typeof split> {
  return { items: identities.length, digest: digest(identities) };
}

export function digestTokens(prompts: { tokenized: { tokens: number[]; labelTokens: number[] } }[]): string {
  return digest(prompts.map(({ tokenized }) => [tokenized.tokens, tokenized.labelTokens]));
}
