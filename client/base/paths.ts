import { existsSync, realpathSync } from "node:fs";
import { FaithSteerError } from "./errors.js";

/** A task's or a method's name, as part of a path. */
export function safeName(name: string): string {
  return name.replace(/[^\p{L}\p{N}_-]/gu, (other) => `%${other.codePointAt(0)?.toString(16)}`);
}

/** Through links, and in any letter case where the file system ignores it. */
export function isSameFile(a: string, b: string): boolean {
  return existsSync(a) && existsSync(b) && realpathSync.native(a) === realpathSync.native(b);
}

export function requireNotInput(flag: string, outputs: string[], inputs: string[]): void {
  const input = inputs.find((path) => outputs.some((output) => isSameFile(path, output)));
  if (input !== undefined)
    throw new FaithSteerError(`${flag}: would replace ${input}, which is an input. Give another.`);
}
