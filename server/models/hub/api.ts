import { text } from "node:stream/consumers";
import { z } from "zod";
import { parseJson } from "../read-json.js";
import type { HubReference } from "../reference.js";
import { HubUnavailable, hubGet, withRetries } from "./request.js";
import type { HubSettings } from "./settings.js";

export const API_TRIES = 3;

export interface RemoteFile {
  name: string;
  size: number;
  /** Its name in the cache's `blobs` folder. */
  blob: string;
  /** The Hub gives it for large files only. */
  sha256?: string;
}

// These become paths in the cache, so none may lead out of it. The Hub shows a gated file's hash as asterisks.
const hash = z.string().regex(/^[0-9a-f*]+$/);
const fileName = z.string().refine((name) => !name.split(/[\\/]/).includes(".."), "A name must not contain ..");

const revisionSchema = z.object({ sha: hash, siblings: z.array(z.object({ rfilename: fileName })) });
const treeSchema = z.array(
  z.object({ path: fileName, oid: hash, size: z.int().default(0), lfs: z.object({ oid: hash }).nullish() }),
);

/** The commit that a branch or tag stands at, and the names of its files. */
export async function resolveRevision(
  hub: HubSettings,
  { repo, revision }: HubReference,
  tries: number,
): Promise<{ commit: string; names: string[] }> {
  const path = `/api/models/${repo}/revision/${encodeURIComponent(revision)}`;
  const { value } = await withRetries(hub, tries, () => getJson(hub, path, revisionSchema));
  return { commit: value.sha, names: value.siblings.map(({ rfilename }) => rfilename) };
}

/** One folder only: a repository may hold thousands of checkpoints, and some mirrors have no recursive listing. */
export async function listFolder(
  hub: HubSettings,
  repo: string,
  commit: string,
  folder: string,
): Promise<RemoteFile[]> {
  const files: RemoteFile[] = [];
  const within = folder === "." ? "" : `/${encodeURIComponent(folder)}`;
  let query: string | undefined = "";
  while (query !== undefined) {
    const path: string = `/api/models/${repo}/tree/${commit}${within}${query}`;
    const page = await withRetries(hub, API_TRIES, () => getJson(hub, path, treeSchema));
    for (const { path: name, size, oid, lfs } of page.value) {
      files.push({ name, size, blob: lfs?.oid ?? oid, sha256: lfs?.oid });
    }
    query = page.nextQuery;
  }
  return files;
}

export function getJson<T>(
  hub: HubSettings,
  path: string,
  schema: z.ZodType<T>,
): Promise<{ value: T; nextQuery?: string }> {
  return hubGet(hub, path, {}, async ({ headers, body }) => {
    // A captive portal answers every request with a web page.
    if (headers.get("content-type")?.includes("html")) {
      throw new HubUnavailable(`Cannot reach ${hub.endpoint}: a web page answered in its place.`);
    }
    return {
      value: parseJson(`The answer of ${hub.endpoint}${path}`, schema, await text(body)),
      // Only the link's query is followed, since a mirror may pass on links to another host.
      nextQuery: /<[^?>]*(\?[^>]*)>; *rel="next"/.exec(headers.get("link") ?? "")?.[1],
    };
  });
}
