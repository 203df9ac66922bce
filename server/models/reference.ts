import { existsSync } from "node:fs";

export interface HubReference {
  repo: string;
  /** A branch, a tag or a commit. */
  revision: string;
  /** A GGUF file in the repository. */
  file?: string;
}

const HUB_REFERENCE = /^(\w[\w.-]*\/\w[\w.-]*)(?:@([\w./-]+))?(?::(.+))?$/;

/** Reads `owner/name[@revision][:file.gguf]`. A path that exists wins, and anything else is taken for a path. */
export function parseHubReference(reference: string): HubReference | undefined {
  const match = HUB_REFERENCE.exec(reference);
  if (!match || existsSync(reference)) return undefined;
  const [, repo, revision = "main", file] = match;
  if (/\.(gguf|safetensors)$/.test(repo) || `${repo}@${revision}`.includes("..")) return undefined;
  return { repo, revision, file };
}

/** An adapter names its base as Transformers was given it, and the oldest Hub ids, such as `gpt2`, have no owner. */
export function parseBaseReference(base: string, revision: string): HubReference | undefined {
  const isHubId = /^(\w[\w.-]*\/)?\w[\w.-]*@[\w./-]+$/.test(`${base}@${revision}`);
  return isHubId && !existsSync(base) && !`${base}@${revision}`.includes("..") ? { repo: base, revision } : undefined;
}
