import { readFileSync } from "node:fs";
import { Flags, type Interfaces } from "@oclif/core";
import { FaithSteerError } from "../client/entry/base.js";

export const listFlag = Flags.custom<string[]>({ parse: async (text) => splitList(text.toLowerCase()) });

export function inGroup<Group extends Interfaces.FlagInput>(helpGroup: string, flags: Group): Group {
  return Object.fromEntries(Object.entries(flags).map(([name, flag]) => [name, { ...flag, helpGroup }])) as Group;
}

/** The help opens with the flags that are in no group. */
export function leadingWith<All extends Interfaces.FlagInput>(common: readonly (keyof All)[], flags: All): All {
  const regrouped = Object.entries(flags).map(([name, flag]) => [
    name,
    { ...flag, helpGroup: common.includes(name) ? undefined : (flag.helpGroup ?? "OTHER") },
  ]);
  return Object.fromEntries(regrouped) as All;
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

export function shellWord(word: string): string {
  return /^[\w./:+,=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
