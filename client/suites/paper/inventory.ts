import { readCached } from "./cache.js";
import type { Source } from "./catalogue.js";
import { fetchCopy, judgeCopy, type Standing } from "./load-source.js";
import type { Origin } from "./origin.js";

export interface Listing extends Pick<Source, "file" | "credit" | "licence" | "rows" | "bytes"> {
  from: string;
  checksum: "enforced" | "recorded";
  cached: boolean;
}

export interface Verification {
  file: string;
  standing: Standing | "missing" | "damaged";
  sha256?: string;
  expected?: string;
}

export const STANDINGS: Record<Verification["standing"], string> = {
  matches: "matches its pinned hash",
  recorded: "has no pinned hash to check it by, so its own hash is recorded",
  differs: "differs from the hash on record, which is not enforced",
  substitute: "a substitute from the mirror, not the publisher's file",
  rejected: "does not match its enforced hash",
  missing: "missing",
  damaged: "changed since it was fetched",
};

/** Describes a file without fetching it. */
export async function listSource(source: Source, origin: Origin): Promise<Listing> {
  const { file, credit, licence, rows, bytes, enforced } = source;
  const copy = await readCached(source);
  const cached = typeof copy !== "string";
  return {
    file,
    credit,
    licence,
    rows,
    bytes: cached ? copy.bytes.length : bytes,
    from: origin.locate(source),
    checksum: enforced ? "enforced" : "recorded",
    cached,
  };
}

/** Checks the mirror's copy if there is a mirror, and otherwise the cached copy. Neither is changed. */
export async function verifySource(source: Source, origin: Origin): Promise<Verification> {
  const pinned = { file: source.file, expected: source.sha256 };
  if (origin.mirror) {
    const fetched = await fetchCopy(source, origin);
    return { ...pinned, standing: fetched?.standing ?? "missing", sha256: fetched?.copy.sha256 };
  }
  const copy = await readCached(source);
  if (typeof copy === "string") return { ...pinned, standing: copy };
  return { ...pinned, standing: judgeCopy(source, copy), sha256: copy.sha256 };
}
