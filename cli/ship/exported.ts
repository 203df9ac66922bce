// An export on the disk: putting it in place, and reading its verdict back.

import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { FaithSteerError } from "../../client/entry/base.js";
import { type Card, decodeCard, encodeCard, renderCard } from "../../client/entry/ship.js";
import { flushFolder, hashFolder } from "../../server/bake/bake-folder.js";
import { hashGguf, readGguf } from "../../server/bake/read-gguf.js";
import type { OnProgress } from "../../server/models/progress.js";

export const VERDICT_KEY = "faithsteer.verdict";
const [VERDICT_FILE, CARD_FILE] = ["faithsteer.json", "README.md"];

export const isGgufName = (path: string): boolean => /\.gguf$/i.test(path);
export const isExport = (path: string): boolean => isGgufName(path) || existsSync(join(path, VERDICT_FILE));

export function hashExportedFolder(path: string, onProgress: OnProgress): Promise<Record<string, string>> {
  return hashFolder(path, [VERDICT_FILE], onProgress);
}

export async function sealFolder(path: string, card: Card): Promise<void> {
  await writeFile(join(path, VERDICT_FILE), `${encodeCard(card)}\n`);
  await writeFile(join(path, CARD_FILE), renderCard(card));
  await flushFolder(path);
}

/** Gives an export's card, and refuses it if the files are no longer those that it was written for. */
export async function readExport(path: string, onProgress: OnProgress): Promise<Card> {
  const gguf = isGgufName(path) ? await readGguf(path) : undefined;
  const json = gguf ? gguf.metadata[VERDICT_KEY] : readFileSync(join(path, VERDICT_FILE), "utf8");
  if (typeof json !== "string")
    throw new FaithSteerError(`${path}: holds no verdict, so \`export model\` did not write it.`);
  const card = decodeCard(path, json);
  const [then, now] = [
    card.exported?.hashes ?? {},
    await (gguf ? hashGguf(gguf, onProgress) : hashExportedFolder(path, onProgress)),
  ];
  const changed = Object.keys({ ...then, ...now }).filter((name) => then[name] !== now[name]);
  if (changed.length === 0) return card;
  throw new FaithSteerError(
    `${path}: has changed since it was exported (${changed.join(", ")}), so its verdict no longer holds. ` +
      "To check a quantised or edited copy, serve it and run `faithsteer verdict RUN --endpoint URL`.",
  );
}

/** Only an earlier export is replaced, and never a folder to which other files have been added. */
export async function requireReplaceable(path: string): Promise<void> {
  if (!existsSync(path)) return;
  const names = statSync(path).isDirectory() ? readdirSync(path) : undefined;
  let isOurs = names?.length === 0 && !isGgufName(path);
  if (!names && isGgufName(path))
    isOurs = VERDICT_KEY in (await readGguf(path).catch(() => ({ metadata: {} }))).metadata;
  else if (names?.includes(VERDICT_FILE)) {
    const { exported } = decodeCard(path, readFileSync(join(path, VERDICT_FILE), "utf8"));
    const known = [VERDICT_FILE, CARD_FILE, "LICENSE", "__pycache__", ...Object.keys(exported?.hashes ?? {})];
    isOurs = names.every((name) => known.includes(name));
  }
  if (!isOurs)
    throw new FaithSteerError(
      `--to: ${path} exists, and holds something other than an earlier export. Give another name.`,
    );
}

/** `write` fills a draft beside `path`, which takes its place only if `write` succeeds. */
export async function placeWhole<T>(path: string, write: (draft: string) => Promise<T>): Promise<T> {
  const target = resolve(path);
  mkdirSync(dirname(target), { recursive: true });
  const scratch = mkdtempSync(join(dirname(target), ".faithsteer-"));
  const cleanUp = (): void => rmSync(scratch, { recursive: true, force: true });
  process.once("exit", cleanUp);
  process.once("SIGINT", () => process.exit(130)).once("SIGTERM", () => process.exit(143));
  try {
    const draft = join(scratch, basename(target));
    const written = await write(draft);
    if (statSync(target, { throwIfNoEntry: false })?.isDirectory()) renameSync(target, `${draft}.replaced`);
    renameSync(draft, target);
    return written;
  } finally {
    cleanUp();
  }
}
