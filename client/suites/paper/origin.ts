import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { FaithSteerError } from "../../base/errors.js";
import { baseAddress, download } from "../../base/request.js";
import type { Source } from "./catalogue.js";

/** A mirror's list, in `sha256sum`'s format, of the files that it holds in place of the publishers'. */
export const SUBSTITUTES = "SUBSTITUTES.sha256";

/** Where files come from: their publishers, or a mirror that stands in for all of them. */
export class Origin {
  readonly mirror?: string;
  #substitutes?: Promise<string[][]>;

  constructor(mirror: string | undefined = process.env.FAITHSTEER_DATA_MIRROR) {
    if (mirror) this.mirror = isAddress(mirror) ? baseAddress("mirror", mirror) : resolve(mirror);
  }

  locate({ path, address }: Source): string {
    if (this.mirror) return this.#inMirror(path);
    if (isAddress(address)) return address;
    return baseAddress("HF_ENDPOINT", process.env.HF_ENDPOINT || "https://huggingface.co") + address;
  }

  /** The file's bytes, or undefined if it is not there. */
  read(source: Source): Promise<Buffer | undefined> {
    return readLocation(this.locate(source));
  }

  async declaresSubstitute({ path }: Source, sha256: string): Promise<boolean> {
    if (!this.mirror) return false;
    this.#substitutes ??= readLocation(this.#inMirror(SUBSTITUTES)).then((list) =>
      (list?.toString() ?? "").split("\n").map((line) => line.trim().split(/\s+\*?(?:\.\/)?/)),
    );
    return (await this.#substitutes).some(([hash, name]) => hash === sha256 && name === path);
  }

  #inMirror(path: string): string {
    const mirror = this.mirror as string;
    return isAddress(mirror) ? `${mirror}/${path}` : join(mirror, path);
  }
}

function isAddress(location: string): boolean {
  return /^[a-z][a-z0-9]+:\/\//i.test(location);
}

async function readLocation(location: string): Promise<Buffer | undefined> {
  if (!isAddress(location)) {
    return readFile(location).catch((error: NodeJS.ErrnoException) => {
      if (error.code === "ENOENT") return undefined;
      throw new FaithSteerError(`${location}: cannot be read (${error.message})`);
    });
  }
  const { status, bytes } = await download(location);
  if (status === 200) return bytes;
  // Object stores answer 403 for a file that is not there.
  if (status === 404 || (status === 403 && location.endsWith(SUBSTITUTES))) return undefined;
  throw new FaithSteerError(`${location} answered HTTP ${status}.`);
}
