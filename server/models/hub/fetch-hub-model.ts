import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { ModelFiles } from "../model-files.js";
import type { OnProgress } from "../progress.js";
import type { HubReference } from "../reference.js";
import { hubSettings } from "./settings.js";

export async function fetchHubModel(
  reference: HubReference,
  _hooks: { beforeGguf(): void; onProgress: OnProgress },
): Promise<ModelFiles> {
  const folder = join(hubSettings().cache, `models--${reference.repo.replace("/", "--")}`);
  const revision = await readFile(join(folder, "refs", reference.revision), "utf8");
  return { name: reference.repo, revision, checkpointFolder: join(folder, "snapshots", revision) };
}
