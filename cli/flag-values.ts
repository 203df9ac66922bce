import { readFileSync } from "node:fs";
import { Flags, type Interfaces } from "@oclif/core";
import { FaithSteerError } from "../client/entry/base.js";

export const listFlag = Flags.custom<string[]>({ parse: async (text) => splitList(text.toLowerCase()) });

export function inGroup<Group extends Interfaces.FlagInput>(helpGroup: string, flags: Group): Group {
  return Object.fromEntries(Object.entries(flags).map(([name, flag]) => [name, { ...flag, helpGroup }])) as Group;
}

/** `--help` shows the flags that are in no group, in this order. */
export function leadingWith<All extends Interfaces.FlagInput>(common: readonly (keyof All)[], flags: All): All {
  const regrouped = [...new Set([...common, ...Object.keys(flags)])].map((name) => [
    name,
    { ...flags[name], helpGroup: common.includes(name) ? undefined : (flags[name].helpGroup ?? "OTHER") },
  ]);
  return Object.fromEntries(regrouped) as All;
}

export function flagNameOf(setting: string): string {
  return setting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function splitList(text: string): string[] {
  return text.split(",").map((entry) => entry.trim());
}

export function parseNumber(field: string, text: string): number {
  const value = Number(text.replace("−", "-"));
  if (text.trim() !== "" && Number.isFinite(value)) return value;
  throw new FaithSteerError(`${field}: must be a finite number, got "${text}"`);
}

/** Reads "a=1,b=2". */
export function parseNumbers(field: string, text: string): Record<string, number> {
  return Object.fromEntries(
    splitList(text).map((pair) => {
      const [name, value, ...extra] = pair.split("=");
      if (value === undefined || extra.length > 0)
        throw new FaithSteerError(`${field}: must be NAME=NUMBER, got "${pair}"`);
      return [name.trim(), parseNumber(`${field} ${name}`, value)];
    }),
  );
}

/** The text of the file that a flag names, if it names one. */
export function readText(field: string, path: string | undefined): string | undefined {
  try {
    return path === undefined ? path : new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new FaithSteerError(`${field}: cannot be read (${(error as Error).message})`);
  }
}

/** A command to paste. npm runs a clone's commands, which are not on the path. */
export function commandLine(words: string[]): string {
  return [process.env.npm_execpath ? "npx faithsteer" : "faithsteer", ...words.map(shellWord)].join(" ");
}

/** The command that is running, as a record of it. */
export function typedCommand(): string {
  return ["faithsteer", ...process.argv.slice(2)].map(shellWord).join(" ");
}

export function shellWord(word: string): string {
  return /^[\w./:+,=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
