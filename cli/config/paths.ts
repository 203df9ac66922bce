import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, relative, resolve } from "node:path";

/** The settings that name a file or a folder, with the words that they take in place of one. */
const PATHS: Record<string, string[]> = {
  ...Object.fromEntries(
    ["data", "system", "test", "questions", "scores", "vector", "method-folder", "translations", "mirror", "out"].map(
      (name) => [name, []],
    ),
  ),
  ...Object.fromEntries(["token-file", "tls-ca", "tls-cert", "tls-key"].map((name) => [name, []])),
  capability: ["starter", "paper", "none"],
  checks: ["starter", "none"],
};

/** Rewrites a setting's value, if it is a path, from the view of one folder to that of another. */
export function movePath(name: string, value: string, from: string, to: string): string {
  const isPath = ["model", "versus", "judge", "translator", "when"].includes(name)
    ? /^[.~]/.test(value) || existsSync(resolve(from, value))
    : name in PATHS && !PATHS[name].includes(value) && !value.includes("://");
  return isPath ? move(value, from, to) : value;
}

function move(path: string, from: string, to: string): string {
  const expanded = path.replace(/^~(?=[/\\]|$)/, homedir);
  return isAbsolute(expanded) ? expanded : relative(to, resolve(from, expanded)) || ".";
}
