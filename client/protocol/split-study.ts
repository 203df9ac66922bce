import { FaithSteerError } from "../base/errors.js";
import { drawItems } from "../data/draw.js";
import { starterChecks } from "../suites/starter.js";
import type { Benchmark } from "../suites/suite.js";
import type { Context } from "./context.js";
import { withDesign } from "./context.js";

// From each benchmark, and from all of them together where the answers already cost so much.
const CAPABILITY_ITEMS = { each: 100, besideText: 32 };

/** One study as two: the exploration's, and the verdict's. No item is in both. */
export async function splitStudy(context: Context): Promise<{ exploring: Context; confirming: Context }> {
  const { design, settings } = context;
  if (settings.alpha !== undefined || settings.seeds > 1)
    throw new FaithSteerError("explore: takes neither alpha nor seeds");
  const isSlow = design.tasks.some(({ readouts }) => readouts[0].isSlow);
  const most = isSlow ? CAPABILITY_ITEMS.besideText / design.benchmarks.length : CAPABILITY_ITEMS.each;
  const halves = design.benchmarks.map((benchmark, index) =>
    splitBenchmark(context, benchmark, design.wholeBenchmarks[index], most),
  );
  const bare = design.tasks.find(({ readouts }) => readouts[0].splits().calibration.length === 0);
  if (bare) throw new FaithSteerError(`${bare.name}: exploring needs 1 or more calibration items, got 0`);
  const checks = design.checks && (await starterChecks("search-checks"));
  // Every stressor would cost as much again as the clean answers, so there only the selected setting meets them.
  const stressors = isSlow ? [] : settings.stressors;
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
    checks: checks && { ...checks, checks: checks.checks.slice(0, settings.limit) },
    benchmarks: halves.map(({ exploring }) => exploring),
  };
  return {
    exploring: {
      ...withDesign(context, explored, "exploring"),
      versus: undefined,
      outsider: undefined,
      emit: () => {},
    },
    confirming: withDesign(context, { ...design, benchmarks: halves.map(({ confirming }) => confirming) }),
  };
}

function splitBenchmark(
  { design, warn }: Context,
  scored: Benchmark,
  whole: Benchmark,
  most: number,
): Record<"exploring" | "confirming", Benchmark> {
  const { capabilitySize, limit = Infinity, seed } = design.settings;
  const wanted = Math.ceil(Math.min(most, capabilitySize, limit) / scored.parts.length);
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
