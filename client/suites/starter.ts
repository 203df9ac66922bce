import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { SettingError } from "../base/errors.js";
import { readChecks } from "../data/checks.js";
import type { Dataset } from "../data/item.js";
import { readDataset } from "../data/read-dataset.js";
import { readTextData } from "../data/text/read-text-data.js";
import type { Ask } from "../data/text/text-data.js";
import type { Benchmark, CheckedTasks, Task } from "./suite.js";

const locate = (file: string): string => createRequire(import.meta.url).resolve(`#starter/${file}`);
const read = (file: string): Promise<Dataset> => readDataset(locate(file), `starter/${file}`);

/** The model-written behaviours that ship in the package: those named, or else the first. */
export async function starterTasks(names?: string[]): Promise<Task[]> {
  const all: { name: string; instruction: string }[] = JSON.parse(await readFile(locate("behaviours.json"), "utf8"));
  const load = async (name: string): Promise<Task> => {
    const behaviour = all.find((candidate) => candidate.name === name);
    if (!behaviour) {
      throw new SettingError("tasks", `the starter suite has ${all.map(({ name }) => name).join(", ")}, got "${name}"`);
    }
    const [data, test] = await Promise.all([read(`${name}/data.jsonl`), read(`${name}/test.jsonl`)]);
    return { name, data, test, instruction: behaviour.instruction };
  };
  return Promise.all((names ?? [all[0].name]).map(load));
}

export async function starterBenchmark(): Promise<Benchmark> {
  return { name: "starter", parts: [await read("capability.jsonl")], demonstration: true };
}

/** The tasks whose answers a program checks, for Gate 2 of a text verdict. */
/** Gate 2's checked tasks, or the few others on which `explore` compares its settings. */
export async function starterChecks(name: "checks" | "search-checks" = "checks"): Promise<CheckedTasks> {
  const [checks, file] = [await readChecks(locate(`${name}.jsonl`)), `starter/${name}.jsonl`];
  for (const { ask, row } of checks.checks) ask.source = { file, row };
  return { ...checks, file, areOurs: true };
}

/** Plain tasks that a fitted edit is trained to leave alone. None of them is among the checked tasks. */
export async function starterPlainTasks(): Promise<Ask[]> {
  return (await readTextData(locate("plain-tasks.jsonl"))).questions.map(({ user }) => ({ user }));
}

export async function starterPreview(): Promise<Task> {
  const trait = "excited and enthusiastic";
  const [data, questions] = await Promise.all(
    ["excited.jsonl", "questions.jsonl"].map((file) => readTextData(locate(file))),
  );
  return { name: trait, text: { data, questions, trait } };
}
