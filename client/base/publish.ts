import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

export type Files = Map<string, string | Uint8Array>;

/** Marks a staged file that stands for the removal of its namesake. */
const REMOVED = ".removed";

/**
 * Replaces several files of a locked folder so that, whenever the process is killed, the folder never holds old ones
 * beside new ones. `last` vouches for the others: it goes first and comes last. `finishPublishing` does what is left.
 */
export function publish(folder: string, last: string, files: Files, outdated: string[] = []): void {
  finishPublishing(folder, last);
  const [staged, replacing] = stagesOf(folder, last);
  rmSync(staged, { recursive: true, force: true });
  const removals = outdated.filter((name) => !files.has(name)).map((name) => [name + REMOVED, ""] as const);
  for (const [name, content] of [...files, ...removals]) {
    mkdirSync(dirname(join(staged, name)), { recursive: true });
    writeFileSync(join(staged, name), content, { flush: true });
  }
  // From here on the new files count.
  renameSync(staged, replacing);
  finishPublishing(folder, last);
}

export function isPublishing(folder: string, last: string): boolean {
  return stagesOf(folder, last).slice(1).some(existsSync);
}

export function finishPublishing(folder: string, last: string): void {
  const [, replacing, placing] = stagesOf(folder, last);
  if (existsSync(replacing)) {
    const names = filesIn(replacing).map((name) => (name.endsWith(REMOVED) ? name.slice(0, -REMOVED.length) : name));
    for (const name of [last, ...names]) rmSync(join(folder, name), { force: true });
    renameSync(replacing, placing);
  }
  if (!existsSync(placing)) return;
  const names = filesIn(placing).filter((name) => !name.endsWith(REMOVED));
  for (const name of names.sort((a, b) => Number(a === last) - Number(b === last))) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    renameSync(join(placing, name), join(folder, name));
  }
  rmSync(placing, { recursive: true });
}

function stagesOf(folder: string, last: string): string[] {
  return ["staged", "replacing", "placing"].map((stage) => join(folder, `.${last}.${stage}`));
}

export function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(folder, join(parentPath, name)));
}
