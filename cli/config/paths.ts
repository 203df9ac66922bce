import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, relative, resolve } from "node:path";
import { CONFIG_FLAGS } from "./schema.js";

/** Rewrites a setting's value, if it is a path, from the view of one folder to that of another. */
export function movePath(name: string, value: string, from: string, to: string): string {
  const forms = CONFIG_FLAGS[name].helpValue?.toString().split("|") ?? [];
  const named = /^(\w+=)(.*)$/.exec(value);
  if (named && forms.some((form) => /^NAME=(FILE|DIR)$/.test(form))) return named[1] + move(named[2], from, to);
  const isPath =
    name === "model"
      ? /^[.~]/.test(value) || existsSync(resolve(from, value))
      : forms.some((form) => /^(FILE|DIR|PEM)$/.test(form)) && !forms.includes(value) && !value.includes("://");
  return isPath ? move(value, from, to) : value;
}

function move(path: string, from: string, to: string): string {
  const expanded = path.replace(/^~(?=[/\\]|$)/, homedir);
  return isAbsolute(expanded) ? expanded : relative(to, resolve(from, expanded)) || ".";
}
