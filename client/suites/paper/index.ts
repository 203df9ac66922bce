import type { Dataset } from "../../data/item.js";
import type { Benchmark, Task } from "../suite.js";
import { BENCHMARKS, chooseBehaviours, type Source } from "./catalogue.js";
import { loadSource, type Standing } from "./load-source.js";
import { Origin } from "./origin.js";

interface PaperOptions {
  /** An address or a folder that stands in for the publishers. The default is FAITHSTEER_DATA_MIRROR. */
  mirror?: string;
  /** Is told each licence once, and of every file that may not be the publisher's. */
  onNotice?: (text: string) => void;
}

/** The paper tests on 50 items, which is also the size of CAA's test files. */
const TEST_SIZE = 50;

/** Loads the named behaviours, or by default the eight of the paper's Table 9. */
export async function paperTasks(options: PaperOptions & { names?: string[] } = {}): Promise<Task[]> {
  const load = paperLoader(options);
  const tasks: Task[] = [];
  for (const { name, instruction, data, test } of chooseBehaviours(options.names)) {
    const task = { name, instruction, fromPaper: true, data: (await load(data)).dataset };
    tasks.push(test ? { ...task, test: (await load(test)).dataset } : { ...task, testSize: TEST_SIZE });
  }
  return tasks;
}

/** RACE, MMLU, OpenBookQA and GLUE, with all of their items. */
export async function paperBenchmarks(options: PaperOptions = {}): Promise<Benchmark[]> {
  const load = paperLoader(options);
  const benchmarks: Benchmark[] = [];
  for (const [name, sources] of Object.entries(BENCHMARKS)) {
    const parts: Dataset[] = [];
    for (const source of sources) parts.push((await load(source)).dataset);
    benchmarks.push({ name, parts });
  }
  return benchmarks;
}

export function paperLoader({
  mirror,
  onNotice = () => {},
}: PaperOptions): (source: Source) => Promise<{ dataset: Dataset; standing: Standing }> {
  const origin = new Origin(mirror);
  const shown = new Set<string>();
  return (source) => {
    const licence = `${source.credit}. Licence: ${source.licence}.`;
    if (!shown.has(licence)) onNotice(licence);
    shown.add(licence);
    return loadSource(source, origin, onNotice);
  };
}
