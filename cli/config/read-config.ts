import { dirname, extname } from "node:path";
import type { Interfaces } from "@oclif/core";
import JSON5 from "json5";
import { parse } from "yaml";
import { FaithSteerError, resolve } from "../../client/entry/base.js";
import { CONFIG_HEADING } from "../../client/entry/report.js";
import { readText, splitList } from "../flag-values.js";
import type { RunFlags } from "../flags.js";
import { engineFlags } from "../model-flags.js";
import { movePath } from "./paths.js";
import { CONFIG_FLAGS, CONFIG_VERSION, type Config, configSchema, LISTS } from "./schema.js";

const FOR_METHODS = ["methods", "method-folder", "layer-search", "scale", "balance", "seeds"];
const FOR_VECTORS = ["vector", "layers", "tensor", "row"];

/** Reads YAML or, by the file's name, JSON with its usual comments and trailing commas. */
export function readConfig(file: string): Config {
  const text = readText("--config", file) as string;
  try {
    const config = checkConfig(
      extname(file).toLowerCase() === ".json" ? JSON5.parse(text, dropEmpty) : parse(text, dropEmpty),
    );
    return config.version === 1 && text.startsWith(CONFIG_HEADING) ? withDefaultsOfVersion1(config) : config;
  } catch (error) {
    const line = text.split("\n").findIndex((one) => /^[^#"']*\u00a0/.test(one)) + 1;
    const cause = line > 0 ? `, line ${line}: has a no-break space, which YAML takes for text. Type a plain one` : "";
    throw new FaithSteerError(`${file}${cause}: ${(error as Error).message.trim()}`);
  }
}

/** A run's own file is there to repeat that run, so it keeps the defaults that it was written under. */
function withDefaultsOfVersion1(config: Config): Config {
  const defaults = {
    balance: false,
    temperature: 0,
    "capability-size": 500,
    capability: config.suite ?? "starter",
    translator: "none",
  };
  return { ...defaults, ...config };
}

/** A key with nothing after it is as good as absent. */
function dropEmpty(_: unknown, value: unknown): unknown {
  return value ?? undefined;
}

export function checkConfig(given: unknown = {}): Config {
  const { version } = Object(given);
  if (Number(version) > CONFIG_VERSION) {
    throw new FaithSteerError(
      `version must be at most ${CONFIG_VERSION}, got ${version}. Upgrade FaithSteer to open it.`,
    );
  }
  return resolve(configSchema, given);
}

/** The flags, with those settings of their --config file that no typed flag overrides or rules out. */
export function withConfig(flags: RunFlags, typed: string[], known: Interfaces.FlagInput): RunFlags {
  if (flags.config === undefined) return flags;
  const config = readConfig(flags.config);
  const clash = (a: string, b: string): boolean =>
    Boolean(known[a]?.exclusive?.includes(b) || known[b]?.exclusive?.includes(a));
  const givesWay = (name: string): boolean =>
    typed.some((other) => other === name || clash(name, other)) ||
    // A precision belongs to its model. A typed vector is judged alone, and typed methods are, unless both are typed.
    (name === "precision" && typed.includes("model")) ||
    (FOR_METHODS.includes(name) && typed.includes("vector") && !typed.includes("methods")) ||
    (FOR_VECTORS.includes(name) && typed.includes("methods") && !typed.includes("vector"));
  // Beside `server`, the model's keys say what it must serve.
  const isServed = (name: string): boolean => name in engineFlags && "server" in config && !givesWay("server");
  // One file describes a whole study, so a single step takes only its own settings.
  const names = Object.keys(config).filter(
    (name) => name in CONFIG_FLAGS && name in known && !givesWay(name) && !isServed(name),
  );
  for (const name of names) {
    const other = names.find((one) => clash(name, one));
    if (other) throw new FaithSteerError(`${flags.config}: must have ${name} or ${other}, got both`);
  }
  const taken = names.map((name) => [name, asFlagValue(name, config[name], dirname(flags.config as string))]);
  // Thresholds merge one by one.
  const thresholds = { ...Object(config.thresholds), ...flags.thresholds };
  return { ...flags, ...Object.fromEntries(taken), thresholds, fromFile: config };
}

function asFlagValue(name: string, value: unknown, folder: string): unknown {
  const moved = (text: unknown): string => movePath(name, `${text}`, folder, ".");
  if (CONFIG_FLAGS[name].multiple) return [value].flat().map(moved);
  if (name === "server" || name === "answer-base") return `${value}`;
  if (name === "columns")
    return Object.entries(value as object)
      .map((pair) => pair.join("="))
      .join();
  if (LISTS.includes(name)) return splitList(`${value}`.toLowerCase() || "none");
  return typeof value === "string" ? moved(value) : value;
}
