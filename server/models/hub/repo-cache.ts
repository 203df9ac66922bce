import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { link, mkdir, readdir, readFile, rename, symlink, writeFile } from "node:fs/promises";
import { dirname, join, relative, sep } from "node:path";

/** One repository in the cache, laid out as Python's `huggingface_hub` does it: `refs`, `snapshots` and `blobs`. */
export class RepoCache {
  private readonly folder: string;

  constructor(cache: string, repo: string) {
    this.folder = join(cache, `models--${repo.replace("/", "--")}`);
  }

  snapshot(commit: string): string {
    return join(this.folder, "snapshots", commit);
  }

  blob(name: string): string {
    return join(this.folder, "blobs", name);
  }

  /** The commit that `revision` stood at when it was last downloaded, if that is still here. */
  async commitOf(revision: string): Promise<string | undefined> {
    const ref = join(this.folder, "refs", revision);
    const commit = existsSync(ref) ? (await readFile(ref, "utf8")).trim() : revision;
    return commit && existsSync(this.snapshot(commit)) ? commit : undefined;
  }

  async remember(revision: string, commit: string): Promise<void> {
    if ((await this.commitOf(revision)) === commit) return;
    const ref = join(this.folder, "refs", revision);
    const draft = this.blob(`${randomUUID()}.partial`);
    for (const path of [ref, draft]) await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, commit);
    await rename(draft, ref);
  }

  async names(commit: string): Promise<string[]> {
    const paths = await readdir(this.snapshot(commit), { recursive: true });
    return paths.map((path) => path.replaceAll(sep, "/")).filter((name) => this.has(commit, name));
  }

  has(commit: string, name: string): boolean {
    return existsSync(join(this.snapshot(commit), name));
  }

  async addToSnapshot(commit: string, name: string, blob: string): Promise<void> {
    const path = join(this.snapshot(commit), name);
    await mkdir(dirname(path), { recursive: true });
    try {
      // Windows lets only administrators and developers make symbolic links.
      if (process.platform === "win32") await link(this.blob(blob), path);
      else await symlink(relative(dirname(path), this.blob(blob)), path);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
  }
}
