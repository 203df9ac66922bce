import { dirname, extname } from "node:path";
import { parseArgs } from "node:util";
import type { Interfaces } from "@oclif/core";
import JSON5 from "json5";
import { parse } from "yaml";
import { FaithSteerError, resolve } from "../../client/entry/base.js";
import { readText } from "../flag-values.js";
import { engineFlags } from "../model-flags.js";
import { movePath } from "./paths.js";
import { CONFIG_FLAGS, CONFIG_VERSION, type Config, configSchema } from "./schema.js";

/** Reads YAML or, by the file's name, JSON with its usual comments and trailing commas. */
export function readConfig(file: string): Config {
  const text = readText("--config", file) as string;
  try {
    return checkConfig(extname(file).toLowerCase() === ".json" ? JSON5.parse(text, dropEmpty) : parse(text, dropEmpty));
  } catch (error) {
    const line = text.split("\n").findIndex((one) => /^[^#"']*\u00a0/.test(one)) + 1;
    const cause = line > 0 ? `, line ${line}: has a no-break space, which YAML takes for text. Type a plain one` : "";
    throw new FaithSteerError(`${file}${cause}: ${(error as Error).message.trim()}`);
  }
}

/** A key with nothing after it is as good as absent. */
function dropEmpty(_: unknown, value: unknown): unknown {
  return value ?? undefined;
}

function checkConfig(given: unknown = {}): Config {
  const { version } = Object(given);
  if (Number(version) > CONFIG_VERSION) {
    throw new FaithSteerError(`version must be ${CONFIG_VERSION}, got ${version}. Upgrade FaithSteer to open it.`);
  }
  return resolve(configSchema, given);
}

/** The settings of a --config file as arguments, less those that the real arguments override or rule out. */
export function configArguments(argv: string[], flags: Interfaces.FlagInput): { added: string[]; config?: Config } {
  const { values } = parseArgs({ args: argv, strict: false, options: { config: { type: "string" } } });
  if (typeof values.config !== "string" || !flags.config) return { added: [] };
  const config = readConfig(values.config);
  const folder = dirname(values.config);
  const given = Object.keys(values).map((name) => name.replace(/^no-/, ""));
  const clash = (a: string, b: string): boolean => Boolean(flags[a]?.exclusive?.includes(b));
  const givesWay = (name: string): boolean =>
    given.some((other) => other === name || clash(name, other) || clash(other, name));
  const isOverridden = (name: string): boolean =>
    givesWay(name) || (flags[name].dependsOn ?? []).some((needed) => !given.includes(needed) && givesWay(needed));

  // One file describes a whole study, so a single step takes only its own settings. Thresholds merge one by one.
  const names = Object.keys(config).filter((name) => name in CONFIG_FLAGS && name in flags && name !== "thresholds");
  // Beside `server`, the model's keys say what it must serve.
  const isServed = (name: string): boolean => name in engineFlags && "server" in config && !isOverridden("server");
  const added = names.flatMap((name) =>
    isOverridden(name) || isServed(name) ? [] : toArguments(name, config[name], folder),
  );
  return { added, config };
}

function toArguments(name: string, value: unknown, folder: string): string[] {
  if (typeof value === "boolean") return value ? [`--${name}`] : [];
  const pairs = (record: object): string[] => Object.entries(record).map(([key, part]) => `${key}=${part}`);
  const parts = typeof value === "object" && !Array.isArray(value) ? pairs(value as object) : [value].flat();
  const texts = parts.map((part) => movePath(name, `${part}`, folder, "."));
  return (CONFIG_FLAGS[name].multiple ? texts : [texts.join() || "none"]).map((text) => `--${name}=${text}`);
}
