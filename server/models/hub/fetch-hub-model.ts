import { posix } from "node:path";
import { StartupError } from "../../startup-error.js";
import type { ModelFiles } from "../model-files.js";
import type { OnProgress } from "../progress.js";
import type { HubReference } from "../reference.js";
import { API_TRIES, listFolder, type RemoteFile, resolveRevision } from "./api.js";
import { collectModel, type Purpose, type Snapshot } from "./collect-model.js";
import { type Download, downloadFile } from "./download-file.js";
import { explainRefusal, pathHint } from "./explain-refusal.js";
import { startReader } from "./read-start.js";
import { RepoCache } from "./repo-cache.js";
import { HubRefusal, HubUnavailable } from "./request.js";
import { type HubSettings, hubSettings } from "./settings.js";

/** How long a model that is already here waits to hear of a newer commit. */
const UPDATE_CHECK_MS = 10_000;

interface Hooks extends Purpose {
  onProgress: OnProgress;
}

/** Brings a Hub model into the cache. If the Hub cannot be reached, the last complete download is used. */
export async function fetchHubModel(reference: HubReference, hooks: Hooks): Promise<ModelFiles> {
  const hub = hubSettings(hooks.onProgress);
  const cache = new RepoCache(hub.cache, reference.repo);
  let obstacle = "HF_HUB_OFFLINE is set. Run once without it to download the model.";
  if (!hub.offline) {
    try {
      return await fromHub(reference, hub, cache, hooks);
    } catch (error) {
      if (error instanceof HubRefusal) {
        // The Hub's own refusals have a code. One without comes from a firewall or a mirror, so the cache may be used.
        if (error.code || !(await cache.commitOf(reference.revision))) throw explainRefusal(error, reference, hub);
      } else if (!(error instanceof HubUnavailable)) throw error;
      const isBusy = error instanceof HubUnavailable && error.waitSeconds !== undefined;
      const advice = isBusy ? "Try again later." : "Check the network, HF_ENDPOINT and HTTPS_PROXY.";
      obstacle = `${error.message} ${advice} A download goes on where it stopped.`;
    }
  }
  const commit = await cache.commitOf(reference.revision);
  if (!commit) {
    throw new StartupError(`${reference.repo} is not in ${hub.cache}. ${obstacle} ${pathHint(reference.repo)}`);
  }
  try {
    return await fromCache(reference, cache, commit, hooks);
  } catch (error) {
    if (!(error instanceof StartupError)) throw error;
    throw new StartupError(`${obstacle} What is in ${hub.cache} cannot be used: ${error.message}`);
  }
}

async function fromCache(reference: HubReference, cache: RepoCache, commit: string, hooks: Hooks): Promise<ModelFiles> {
  const missing = (name: string): never => {
    throw new StartupError(`${name} is missing.`);
  };
  const obtain = async (name: string): Promise<void> => {
    if (!cache.has(commit, name)) missing(name);
  };
  const snapshot = { commit, folder: cache.snapshot(commit), names: await cache.names(commit), obtain, peek: missing };
  return collectModel(reference, snapshot, hooks);
}

async function fromHub(reference: HubReference, hub: HubSettings, cache: RepoCache, hooks: Hooks): Promise<ModelFiles> {
  const { repo, revision } = reference;
  const { commit, names } = (await cache.commitOf(revision))
    ? await resolveRevision({ ...hub, idleTimeoutMs: Math.min(hub.idleTimeoutMs, UPDATE_CHECK_MS) }, reference, 1)
    : await resolveRevision(hub, reference, API_TRIES);
  const listed = new Map<string, RemoteFile[]>();
  const downloadOf = async (name: string): Promise<Download> => {
    const folder = posix.dirname(name);
    const files = listed.get(folder) ?? (await listFolder(hub, repo, commit, folder));
    listed.set(folder, files);
    const file = files.find((candidate) => candidate.name === name);
    if (!file) throw new StartupError(`${repo} lacks ${name}, which holds weights of this model.`);
    const urlPath = `/${repo}/resolve/${commit}/${name.split("/").map(encodeURIComponent).join("/")}`;
    return { hub, urlPath, file, onProgress: hooks.onProgress };
  };
  const snapshot: Snapshot = {
    ...{ commit, folder: cache.snapshot(commit), names },
    async obtain(name) {
      if (cache.has(commit, name)) return;
      const download = await downloadOf(name);
      await downloadFile(download, cache.blob(download.file.blob));
      await cache.addToSnapshot(commit, name, download.file.blob);
    },
    async peek(name) {
      const download = await downloadOf(name);
      return { size: download.file.size, readStart: startReader(download) };
    },
  };
  const model = await collectModel(reference, snapshot, hooks);
  // The commit is recorded last, so that an interrupted update leaves the earlier one usable offline.
  await cache.remember(revision, commit);
  return model;
}
