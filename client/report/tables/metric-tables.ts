import { mean, signed } from "../../base/numbers.js";
import { groupBy, unique } from "../../base/records.js";
import type { Summary } from "../../evidence/outcomes.js";
import type { Verdict } from "../../evidence/result.js";
import { changesWithSwapped, meanByLetter } from "../../readouts/choice/rules.js";
import { rulesOf, titleOf } from "../../readouts/parts.js";
import { describeScorer } from "../standing.js";
import { change, describeRank, level, list, quoted, stressorsOf } from "../wording.js";
import { type Entry, rowsOf, rowsWithBase } from "./entry.js";
import { customNotes, demonstrationNotes, intervalNotes } from "./gate-tables.js";
import { figure, type Row, type Table } from "./table.js";

type Benchmark = NonNullable<Verdict["capability"]>["benchmarks"][number];

function summaryCells(result: Verdict, summary: Summary): Row["cells"] {
  return [
    ["ACC", figure(summary.acc, level)],
    [rulesOf(result).names.level, figure(summary.apc, level)],
    ["VAR", figure(summary.var, level)],
    ["Behaviour", figure(summary.behaviour, level)],
    ["Raw score", figure(summary.raw, level)],
    ["Broken", figure(summary.broken, level)],
    ["Tokens", figure(summary.tokens, (tokens) => tokens.toFixed(0))],
    ["Perplexity", figure(summary.perplexity, (perplexity) => perplexity.toFixed(1))],
  ];
}

export function cleanTable(entries: Entry[]): Table {
  const rows = rowsWithBase(
    entries,
    (result) => summaryCells(result, result.base),
    (result) => summaryCells(result, result.steered),
  );
  return {
    name: "clean",
    title: "Clean steering and stability",
    notes: unique(entries.flatMap(({ result }) => describeScorer(result).map((note) => `${result.task}: ${note}`))),
    rows,
    sideBySide: true,
  };
}

export function capabilityTables(entries: Entry[]): Table[] {
  // A row's quiz and its text have the same capability items.
  const scored = entries.filter(({ result }) => result.capability);
  const measured = groupBy(scored, ({ model, method, result }) => [model, method, result.task]).map(([first]) => first);
  const notes = demonstrationNotes(measured);
  const cells =
    (field: keyof Benchmark & ("acc" | "baseAcc")) =>
    ({ capability }: Verdict): Row["cells"] =>
      (capability?.benchmarks ?? []).map((benchmark) => [benchmark.name, figure(benchmark[field], level)]);
  const rows = rowsWithBase(measured, cells("baseAcc"), cells("acc"));
  const means = groupBy(measured, ({ model, method }) => [model, method]).map(
    (own): Row => ({
      model: own[0].model,
      // As a key, so that means over different tasks never share a line.
      keys: { Tasks: list(own.map(({ result }) => result.task).sort()), Method: own[0].method },
      cells: [["ΔACC_cap", figure(mean(own.flatMap(({ result }) => result.capability?.deltaAcc ?? [])), change)]],
    }),
  );
  return [
    { name: "capability", title: "Accuracy on each capability benchmark", notes, rows, sideBySide: true },
    {
      name: "capability-mean",
      title: "Change in capability, averaged over tasks",
      notes,
      rows: means,
      sideBySide: true,
    },
  ];
}

export function stressTables(entries: Entry[]): Table[] {
  return stressorsOf(entries.map(({ result }) => result)).map((name, index) => {
    const measured = entries.filter(({ result }) => Object.hasOwn(result.stress, name));
    const unreadable = measured
      .filter(({ result }) => result.stress[name].unreadable)
      .map(({ model, result }) => `${model} on ${result.task}`);
    return {
      // A user's own name for a stressor may not be fit for a file.
      name: `stress-${/^[a-z0-9-]{1,40}$/.test(name) ? name : `own.${index + 1}`}`,
      title: `Under stress: ${name}`,
      notes: [
        "The change is steered less unsteered, on the same stressed prompts.",
        ...(unreadable.length > 0
          ? [`The unsteered model cannot read these prompts: ${list(unique(unreadable))}.`]
          : []),
        ...customNotes(measured.filter(({ result }) => result.customStressors.includes(name))),
      ],
      rows: rowsWithBase(
        measured,
        (result) => summaryCells(result, result.stress[name].base),
        (result) => [
          ...summaryCells(result, result.stress[name]),
          [rulesOf(result).names.change, figure(result.stress[name].deltaApc, change)],
        ],
      ),
      sideBySide: true,
    };
  });
}

export function fewShotTable(entries: Entry[]): Table {
  const rows = rowsOf(
    entries.filter(({ result }) => Object.keys(result.fewShot).length > 0),
    ({ fewShot, steered }) =>
      Object.entries({ ...fewShot, "100%": steered }).map(([share, { apc }]) => [share, figure(apc, level)]),
  );
  const title = "APC of vectors made from a share of the pairs";
  return { name: "few-shot", title, notes: ["Gate 3 uses 10%."], rows };
}

export function diagnosticsTable(entries: Entry[]): Table {
  const rows = entries.flatMap(({ model, method, result }) =>
    Object.entries(result.diagnostics).map(
      ([condition, { align, alignCosine, ldc, fos, divergence }]): Row => ({
        model,
        keys: { Task: titleOf(result), Method: method, Prompts: condition },
        cells: [
          ["Align", figure(align, level)],
          ["Cosine with v", figure(alignCosine, level)],
          ["LDC", figure(ldc, level)],
          ["FOS", figure(fos?.value, level)],
          ["FOS standard error", figure(fos?.standardError, level)],
          ["FOS at random", figure(fos?.random, level)],
          ["KL", figure(divergence, level)],
        ],
      }),
    ),
  );
  return { name: "diagnostics", title: "Diagnostics", notes: ["They never affect a verdict."], rows };
}

export function controlsTable(entries: Entry[]): Table {
  const letters = unique(entries.flatMap(({ result }) => changesWithSwapped(result).targets)).sort();
  const rows = rowsOf(entries, (result) => {
    const { trust, steered } = result;
    const { changes, targets } = changesWithSwapped(result);
    const gains = meanByLetter(changes, targets);
    return [
      [rulesOf(result).names.level, figure(steered.apc, level)],
      [`${rulesOf(result).names.level} by prompting`, figure(trust.promptedApc, level)],
      ["Lead over prompting", figure(trust.overPrompt?.value, change, trust.overPrompt?.interval)],
      ["Rank among random", describeRank(result)],
      ["Score of random vectors", figure(result.scorer && result.controls?.randomApc[0], level)],
      ...letters.map((letter): Row["cells"][number] => [`ΔAPC, target ${letter}`, figure(gains[letter], signed)]),
      ["ΔAPC, options swapped", figure(trust.swappedDeltaApc, change)],
      ["Anti-steered share", figure(trust.antiSteered, level)],
      ["Option mass", figure(steered.optionMass, level)],
    ];
  });
  const notes = unique(
    entries.flatMap(({ result: { task, trust, controls, items } }) => [
      controls?.prompted &&
        `For ${quoted(task)}, the prompting control is the system prompt “${controls.prompted.instruction}”`,
      controls?.prompted && "The lead over prompting is the paired difference between the row and that control.",
      controls?.items &&
        `For ${quoted(task)}, the controls and the lead cover the first ${controls.items} of the ${items.length} test items.`,
      typeof trust.swappedDeltaApc === "number" &&
        "ΔAPC by target letter counts each item as given and with its options swapped.",
    ]),
  ).filter((note) => typeof note === "string");
  notes.push(...intervalNotes(rows));
  return { name: "controls", title: "Controls", notes, rows };
}
