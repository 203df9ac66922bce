import { FaithSteerError } from "../base/errors.js";
import { drawItems } from "../data/draw.js";
import type { Benchmark } from "../suites/suite.js";
import type { Context } from "./context.js";
import type { DesignedTask } from "./design.js";
import { calibrationTrial } from "./grid.js";

const CAPABILITY_ITEMS = 100;

/** One study as two: the exploration's, and the verdict's. No item is in both. */
export function splitStudy(context: Context): { exploring: Context; confirming: Context } {
  const { design } = context;
  const { settings } = design;
  if (settings.alpha !== undefined || settings.seeds > 1)
    throw new FaithSteerError("explore: takes neither alpha nor seeds");
  if (design.tasks.some(({ writing }) => writing?.isAlone))
    throw new FaithSteerError("explore: needs multiple-choice data");
  const halves = design.benchmarks.map((benchmark, index) =>
    splitBenchmark(context, benchmark, design.wholeBenchmarks[index]),
  );
  const tasks = design.tasks.map((task): DesignedTask => {
    const { items } = calibrationTrial(design, task, undefined, "", []);
    const { language: _, ...others } = task.stressors;
    const lacksTranslations =
      "language" in task.stressors &&
      !design.customStressors.includes("language") &&
      items.some(({ translation }) => !translation);
    const own = {
      stressors: others,
      unmeasured: { ...task.unmeasured, language: "the calibration items have no translation" },
    };
    return { ...task, splits: { ...task.splits, test: items }, ...(lacksTranslations && own) };
  });
  const alone = { ...settings, controls: "none", combine: false, systemPrompt: undefined } as const;
  const benchmarks = halves.map(({ exploring }) => exploring);
  return {
    exploring: {
      ...context,
      emit: () => {},
      design: { ...design, settings: alone, tasks, benchmarks, stage: "exploring" },
    },
    confirming: { ...context, design: { ...design, benchmarks: halves.map(({ confirming }) => confirming) } },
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
