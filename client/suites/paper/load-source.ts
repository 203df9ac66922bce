import { hash } from "node:crypto";
import { FaithSteerError } from "../../base/errors.js";
import type { Dataset } from "../../data/item.js";
import { parseDataset } from "../../data/parse-dataset.js";
import { SUBSTITUTE_MARK } from "../suite.js";
import { type Copy, readCached, writeCached } from "./cache.js";
import type { Source } from "./catalogue.js";
import { type Origin, SUBSTITUTES } from "./origin.js";

/** How a copy compares with its pin. A `recorded` one has no hash to compare with. */
export type Standing = "matches" | "recorded" | "differs" | "substitute" | "rejected";

export function judgeCopy(source: Source, { sha256 }: Copy): Standing {
  if (!source.sha256) return "recorded";
  if (sha256 === source.sha256) return "matches";
  return source.enforced ? "rejected" : "differs";
}

export async function fetchCopy(
  source: Source,
  origin: Origin,
): Promise<{ copy: Copy; standing: Standing } | undefined> {
  const bytes = await origin.read(source);
  if (!bytes) return undefined;
  const copy = { bytes, sha256: hash("sha256", bytes), mirror: origin.mirror };
  const standing = judgeCopy(source, copy);
  const isSubstitute = standing !== "matches" && (await origin.declaresSubstitute(source, copy.sha256));
  return { copy, standing: isSubstitute ? "substitute" : standing };
}

/** Reads a file from the cache, or else from its origin and into the cache. */
export async function loadSource(
  source: Source,
  origin: Origin,
  notify: (text: string) => void,
): Promise<{ dataset: Dataset; standing: Standing }> {
  const cached = await readCached(source);
  if (cached === "damaged") notify(`${source.file}: the cached copy is damaged, and is fetched again.`);
  const isCached = typeof cached !== "string";
  const { copy, standing } = isCached
    ? { copy: cached, standing: judgeCopy(source, cached) }
    : await fetchAcceptable(source, origin);
  const file = standing === "substitute" ? source.file + SUBSTITUTE_MARK : source.file;
  // Read before it is stored, so that an error page never stays in the cache.
  const { dataset } = await parseDataset({ file, path: source.path, bytes: copy.bytes }, source.reader);
  // A substitute is never stored: a later run without the mirror would take it for the publisher's file.
  if (!isCached && standing !== "substitute") await writeCached(source, copy);
  const doubt = describeDoubt(source, copy, standing, dataset);
  if (doubt) notify(`${source.file}: ${doubt}`);
  return { dataset, standing };
}

async function fetchAcceptable(source: Source, origin: Origin): Promise<{ copy: Copy; standing: Standing }> {
  const advice = origin.mirror ? "" : " A folder or an address can stand in: see --mirror.";
  const fetched = await fetchCopy(source, origin).catch((error: Error) => {
    throw error instanceof FaithSteerError ? new FaithSteerError(`${source.file}: ${error.message}${advice}`) : error;
  });
  if (!fetched) throw new FaithSteerError(`${source.file}: there is no ${origin.locate(source)}.${advice}`);
  if (fetched.standing !== "rejected") return fetched;
  throw new FaithSteerError(
    `${source.file}: the sha256 of ${origin.locate(source)} must be ${source.sha256}, got ${fetched.copy.sha256}.` +
      (origin.mirror ? ` A mirror that holds another file on purpose must list it in its ${SUBSTITUTES}.` : advice),
  );
}

function describeDoubt(source: Source, { mirror }: Copy, standing: Standing, dataset: Dataset): string | undefined {
  const rows = dataset.items.length + dataset.malformed.length + dataset.duplicates.length;
  const count = rows === source.rows ? "" : ` It has ${rows} rows, where ${source.rows} are expected.`;
  if (standing === "substitute") return `not the publisher's file, but a substitute that the mirror declares.${count}`;
  if (standing === "differs") return `its sha256 is ${dataset.sha256}, not the ${source.sha256} on record.${count}`;
  if (standing !== "recorded" || !(mirror || count)) return undefined;
  return `came from ${mirror ?? "its publisher"}, and has no known hash to check it by.${count}`;
}
