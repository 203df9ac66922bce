import { hash } from "node:crypto";
import { FaithSteerError } from "../../base/errors.js";
import type { Dataset } from "../../data/item.js";
import { parseDataset } from "../../data/parse-dataset.js";
import { SUBSTITUTE_MARK } from "../suite.js";
import { type Copy, readCached, writeCached } from "./cache.js";
import type { Source } from "./catalogue.js";
import { type Origin, SUBSTITUTES } from "./origin.js";

/** How a copy compares with its pinned hash. A `recorded` copy has no pinned hash to be compared with. */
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

/** Reads a file from the cache. If it is not there, it is fetched from its origin and stored. */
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
  // The file is parsed before it is stored, so that an error page never stays in the cache.
  const parse = async (file: string): Promise<Dataset> =>
    (await parseDataset({ file, path: source.path, bytes: copy.bytes }, source.reader)).dataset;
  const dataset = await parse(source.file);
  const doubt = describeDoubt(source, copy, standing, dataset);
  if (doubt) notify(`${source.file}: ${doubt}`);
  // A mirror's file that is not the pinned one is a substitute, whether or not the mirror declares it.
  const isOther = standing === "differs" || (standing === "recorded" && countRows(dataset) !== source.rows);
  if (standing === "substitute" || (isOther && copy.mirror)) {
    // It is never stored, because a later run without the mirror would take it for the publisher's file.
    return { dataset: await parse(source.file + SUBSTITUTE_MARK), standing: "substitute" };
  }
  if (!isCached) await writeCached(source, copy);
  return { dataset, standing };
}

function countRows({ items, malformed, duplicates }: Dataset): number {
  return items.length + malformed.length + duplicates.length;
}

async function fetchAcceptable(source: Source, origin: Origin): Promise<{ copy: Copy; standing: Standing }> {
  const advice = origin.mirror ? "" : " With --mirror, the files can come from a folder or another address.";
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
  const rows = countRows(dataset);
  const count = rows === source.rows ? "" : ` It has ${rows} rows, where ${source.rows} are expected.`;
  if (standing === "substitute") return `not the publisher's file, but a substitute that the mirror declares.${count}`;
  if (standing === "differs") return `its sha256 is ${dataset.sha256}, not the ${source.sha256} on record.${count}`;
  if (standing !== "recorded" || !(mirror || count)) return undefined;
  return `came from ${mirror ?? "its publisher"}, and has no known hash to check it by.${count}`;
}
