import { FaithSteerError } from "../base/errors.js";
import { drawItems } from "../data/draw.js";
import type { Benchmark } from "../suites/suite.js";
import type { Context } from "./context.js";
import { withDesign } from "./context.js";
import type { DesignedTask } from "./design.js";

const CAPABILITY_ITEMS = 100;

/** One study as two: the exploration's, and the verdict's. No item is in both. */
export function splitStudy(context: Context): { exploring: Context; confirming: Context } {
  const { design, settings } = context;
  if (settings.alpha !== undefined || settings.seeds > 1)
    throw new FaithSteerError("explore: takes neither alpha nor seeds");
  const halves = design.benchmarks.map((benchmark, index) =>
    splitBenchmark(context, benchmark, design.wholeBenchmarks[index]),
  );
  const tasks = design.tasks.map(({ readouts: [readout], ...task }): DesignedTask => {
    const test = readout.splits().calibration;
    if (test.length === 0)
      throw new FaithSteerError(`${task.name}: exploring needs 1 or more calibration items, got 0`);
    return {
      ...task,
      readouts: [{ ...readout, looks: (_, size) => [size], splits: (seed) => ({ ...readout.splits(seed), test }) }],
    };
  });
  // Every stressor would cost as much again as the clean answers, so there only the selected setting meets them.
  const stressors = tasks.some(({ readouts }) => readouts[0].isSlow) ? [] : settings.stressors;
  const alone = {
    ...settings,
    stressors,
    controls: "none",
    combine: false,
    systemPrompt: undefined,
    diagnostics: false,
  } as const;
  const explored = {
    ...design,
    capabilityShares: [1],
    settings: alone,
    tasks,
    benchmarks: halves.map(({ exploring }) => exploring),
  };
  return {
    exploring: { ...withDesign(context, explored, "exploring"), versus: undefined, emit: () => {} },
    confirming: withDesign(context, { ...design, benchmarks: halves.map(({ confirming }) => confirming) }),
  };
}

function splitBenchmark(
  { design, warn }: Context,
  scored: Benchmark,
  whole: Benchmark,
): Record<"exploring" | "confirming", Benchmark> {
  const { capabilitySize, limit = Infinity, seed } = design.settings;
  const wanted = Math.ceil(Math.min(CAPABILITY_ITEMS, capabilitySize, limit) / scored.parts.length);
  const parts = scored.parts.map((part, index) => {
    const used = new Set(part.items.map((item) => item.passage ?? item));
    const spare = whole.parts[index].items.filter((item) => !used.has(item.passage ?? item));
    const count = Math.min(wanted, Math.floor(whole.parts[index].items.length / 2));
    if (count === 0) throw new FaithSteerError(`${part.file}: exploring needs 2 or more capability items, got 1`);
    const taken = drawItems(part.items, Math.max(0, count - spare.length), "exploring", seed);
    if (taken.length > 0) {
      warn(
        `${part.file}: has too few items to spare, so exploring takes ${taken.length} of Gate 2's ${part.items.length}.`,
      );
    }
    const kept = part.items.filter((item) => !taken.includes(item));
    return [
      { ...part, items: [...drawItems(spare, count, "exploring", seed), ...taken] },
      { ...part, items: kept },
    ];
  });
  return {
    exploring: { ...scored, parts: parts.map(([own]) => own) },
    confirming: { ...scored, parts: parts.map(([, own]) => own) },
  };
}
