import { requireKnown, resolve } from "../base/check-input.js";
import { FaithSteerError, SettingError } from "../base/errors.js";
import { sum } from "../base/numbers.js";
import { mapValues, unique } from "../base/records.js";
import { seededOrder } from "../base/seeded.js";
import type { ConditionData } from "../data/conditions.js";
import type { Dataset, SkippedRow } from "../data/item.js";
import { itemKey } from "../data/item.js";
import { askKey } from "../data/text/text-data.js";
import type { Measured } from "../evidence/evidence.js";
import { doubling, MOST_STRESSED } from "../evidence/looks.js";
import { sampleBenchmark } from "../readouts/choice/splits.js";
import type { Readout } from "../readouts/readout.js";
import { listRows } from "../readouts/readout.js";
import { readoutsOf, requireText } from "../readouts/readouts-of.js";
import type { Settings, SettingsInput } from "../settings/settings.js";
import { settingsSchema } from "../settings/settings.js";
import type { Benchmark, CheckedTasks, Task } from "../suites/suite.js";
import type { Translatable } from "../translate/apply-translations.js";
import { FEW_SHOT } from "../vectors/draws.js";
import type { MethodFolder } from "../vectors/method-folder.js";
import type { Method } from "../vectors/methods/methods.js";
import { METHODS, PAPER_METHODS } from "../vectors/methods/methods.js";
import { PROMPT_STRESSORS, stressorFrom, TURN_STRESSORS } from "../wordings/stressors.js";
import type { Item, Stressor, Wording } from "../wordings/wording.js";
import type { Labelled } from "./conditional.js";
import { seedsOf } from "./context.js";
import { MODEL_METHODS } from "./fit.js";
import { entryFor } from "./folder-methods.js";

export interface DesignOptions {
  tasks: Task[];
  /** Without any, Gate 2 is incomplete. */
  benchmarks?: Benchmark[];
  /** The tasks of text Gate 2 whose answers a program checks. Default: the built-in ones, if there are benchmarks. */
  checks?: CheckedTasks | null;
  /** Steers only some prompts: examples of those that should and should not be steered, or a phrase that describes them. */
  when?: ConditionData | string;
  settings?: SettingsInput;
  /** Your own, by name: functions, or what `loadMethod` gives. They run beside those of `settings.methods`. */
  methods?: Record<string, Method | MethodFolder>;
  /** Your own, by name. They run beside those of `settings.stressors`, and mark the run a custom protocol. */
  stressors?: Record<string, Stressor>;
  /** @internal A trait whose vector the first run shows on a few answers. */
  preview?: Task;
}

export interface DesignedTask extends Task {
  /** Each gives a verdict. The first also makes the vectors and calibrates them. */
  readouts: Readout[];
}

/** All that is settled, and checked, before a model is needed. */
export interface Design {
  settings: Settings;
  tasks: DesignedTask[];
  /** With only the items that are scored. */
  benchmarks: Benchmark[];
  checks?: CheckedTasks;
  when?: DesignOptions["when"];
  /** The prompts on which a condition is tested, once it is fitted. */
  conditionTest?: Labelled[];
  /** Why the settings have no stressors, if that was not the user's choice. */
  whyUnstressed?: string;
  /** The share of each benchmark's items that Gate 2 scores at each look. */
  capabilityShares: number[];
  /** With all of their items. */
  wholeBenchmarks: Benchmark[];
  methods: Record<string, Method>;
  /** The settings name the methods, which are otherwise only defaults. */
  areMethodsNamed: boolean;
  /** The methods that were run elsewhere. */
  folders: Record<string, MethodFolder>;
  stressors: Record<string, Wording>;
  /** With "clean" if the user's template frames every prompt. */
  customStressors: string[];
  preview?: Task;
  warnings: string[];
}

const LISTED_ROWS = 5;
const FEWEST_AT_A_LOOK = 200;

export function designStudy(options: DesignOptions): Design {
  const settings = resolve(settingsSchema, options.settings ?? {});
  if (settings.for) settings.positions ??= "all";
  const names = options.tasks.map(({ name }) => name);
  if (names.length === 0 || new Set(names).size < names.length)
    throw new SettingError("tasks", `must be 1 or more, with different names, got [${names.join(", ")}]`);
  if (settings.combine && settings.seeds > 1)
    throw new SettingError("combine", `seeds must be 1, got ${settings.seeds}`);
  const tasks = options.tasks.map((task): DesignedTask => ({ ...task, readouts: readoutsOf(task, settings) }));

  const { methods, folders } = sortMethods(options.methods ?? {});
  settings.methods = unique([
    ...(options.settings?.methods ? settings.methods : defaultMethods(tasks)),
    ...Object.keys(options.methods ?? {}),
  ]);
  requireKnown("methods", settings.methods, Object.keys({ ...methods, ...MODEL_METHODS, ...folders }));

  const texts = mapValues(settings.stressorTexts ?? {}, (text, name) => stressorFrom(name, text));
  const custom = { ...texts, ...options.stressors };
  const stressors = { ...PROMPT_STRESSORS, ...custom };
  const usual = [
    ...tasks.flatMap(({ readouts }) => readouts.flatMap((one) => one.stressors.usual)),
    ...Object.keys(texts),
  ];
  settings.stressors = unique([...(options.settings?.stressors ?? usual), ...Object.keys(options.stressors ?? {})]);
  const customStressors = settings.stressors.filter((name) => Object.hasOwn(custom, name));
  if ((settings.template?.system ?? settings.template?.user) !== undefined) customStressors.unshift("clean");
  requireKnown("stressors", settings.stressors, [...Object.keys(stressors), FEW_SHOT]);
  requireKnown("diagnosticStressor", [settings.diagnosticStressor], Object.keys(stressors));
  const idle = settings.stressors.find((name) => TURN_STRESSORS.includes(name) && !usual.includes(name));
  if (idle)
    throw new SettingError("stressors", `${idle} is for free text. With multiple-choice data, give --questions too.`);
  if (customStressors.includes(FEW_SHOT)) throw new SettingError("stressors", `"${FEW_SHOT}" cannot be replaced`);

  const wholeBenchmarks = options.benchmarks ?? [];
  const sampled = wholeBenchmarks.map((benchmark) => sampleBenchmark(benchmark, settings));
  const scored = sum(sampled.flatMap(({ parts }) => parts.map(({ items }) => items.length)));
  const isFixed = options.settings?.capabilitySize !== undefined || tasks.some(({ fromPaper }) => fromPaper);
  const capabilityShares = doubling(1 / 8, 1).filter(
    (share) => share === 1 || (!isFixed && share * scored >= FEWEST_AT_A_LOOK),
  );
  // Each look takes the start of these lists, which must therefore be in no order of the file's.
  const inDrawOrder = (part: Dataset): Dataset => ({
    ...part,
    items: seededOrder(part.items, itemKey, "looks", settings.seed),
  });
  const benchmarks = sampled.map((one) =>
    capabilityShares.length > 1 ? { ...one, parts: one.parts.map(inDrawOrder) } : one,
  );
  const all = options.checks?.checks ?? [];
  const drawn = new Set(seededOrder(all, ({ ask }) => askKey(ask), "checks", settings.seed).slice(0, settings.limit));
  const checks = options.checks ? { ...options.checks, checks: all.filter((one) => drawn.has(one)) } : undefined;
  requireText(tasks, options);
  const design = {
    when: options.when,
    areMethodsNamed: options.settings?.methods !== undefined,
    checks,
    settings,
    tasks,
    benchmarks,
    capabilityShares,
    wholeBenchmarks,
    methods,
    folders,
    stressors,
    customStressors,
  };
  const untranslated = tasks.filter(({ readouts }) =>
    readouts.some((one) => lacksTranslations(design, one, stressedItems(one))),
  );
  const warnings = [
    ...datasetsOf(design).flatMap((dataset) => [
      ...skippedRowWarnings(dataset),
      ...(dataset.warnings ?? []).map((warning) => `${dataset.file}: ${warning}`),
    ]),
    ...tasks.flatMap(({ readouts }) => readouts.flatMap((one) => [...one.warnings, ...overlapWarnings(one)])),
    ...limitWarnings(options.settings ?? {}),
    ...Object.values(folders).flatMap((folder) =>
      seedsOf(settings).flatMap((seed) => tasks.flatMap((task) => entryFor(folder, task, seed, settings).warnings)),
    ),
  ];
  if (untranslated.length > 0) {
    warnings.push(
      `Translations are missing for ${untranslated.map(({ name }) => name).join(", ")}, so the language stressor cannot run, ` +
        "and Gate 3 can only fail or be incomplete. Give --translator, or a --translations file.",
    );
  }
  return { ...design, preview: options.preview, warnings };
}

/** Where a readout is slow, a run tries one method. */
function defaultMethods(tasks: DesignedTask[]): string[] {
  return tasks.some(({ readouts }) => readouts.some(({ isSlow }) => isSlow)) ? ["caa"] : PAPER_METHODS;
}

type Stressing = Pick<Design, "settings" | "stressors" | "whyUnstressed">;

/** The stressors of the prompt that will be applied to these items, and why each of the others will not. */
export function stressorsFor(
  design: Stressing,
  readout: Readout,
  items: Item[],
): { applied: Record<string, Wording> } & Pick<Measured, "unmeasured" | "notApplicable"> {
  const { usual, notApplicable, unmeasured: unreadable } = readout.stressors;
  const asked = design.settings.stressors;
  const unmeasured: Record<string, string> = {};
  const applied: Record<string, Wording> = {};
  for (const name of unique([...usual, ...asked]).filter((one) => !(one in notApplicable))) {
    if (TURN_STRESSORS.includes(name) && !usual.includes(name)) continue;
    if (!asked.includes(name)) unmeasured[name] = design.whyUnstressed ?? "not asked for";
    else if (name in unreadable) unmeasured[name] = unreadable[name];
    else if (name === "language" && lacksTranslations(design, readout, items))
      unmeasured[name] = `${items.filter(({ zh }) => !zh).length} of ${items.length} items have no translation`;
    else if (name !== FEW_SHOT) applied[name] = design.stressors[name];
  }
  return { applied, unmeasured, notApplicable };
}

/** All the test items that may meet the stressors. */
export function stressedItems(readout: Readout, test: Item[] = readout.splits().test): Item[] {
  const looks = readout.looks("test", test.length);
  return test.slice(0, Math.max(looks[0], ...looks.filter((size) => size <= MOST_STRESSED)));
}

export function lacksTranslations({ settings, stressors }: Stressing, readout: Readout, items: Item[]): boolean {
  // A function of the user's needs no translations, but a text of theirs is put around ours.
  const isOurs = stressors.language === PROMPT_STRESSORS.language || settings.stressorTexts?.language !== undefined;
  const isWanted = settings.stressors.includes("language") && !readout.stressors.unmeasured.language;
  return isOurs && isWanted && items.some(({ zh }) => !zh);
}

function sortMethods(own: Record<string, Method | MethodFolder>): Pick<Design, "methods" | "folders"> {
  const sorted: Pick<Design, "methods" | "folders"> = { methods: { ...METHODS }, folders: {} };
  for (const [name, method] of Object.entries(own)) {
    if (typeof method === "function") sorted.methods[name] = method;
    else if (name in METHODS || name in MODEL_METHODS)
      throw new FaithSteerError(`${method.path}: needs another name, since "${name}" is taken`);
    else sorted.folders[name] = method;
  }
  return sorted;
}

export function datasetsOf({
  tasks,
  benchmarks,
  checks,
  when,
}: Pick<Design, "tasks" | "benchmarks" | "checks" | "when">): Dataset[] {
  return [
    ...(typeof when === "object" ? [{ ...when, items: [], test: undefined }] : []),
    ...(checks ? [{ ...checks, items: [] }] : []),
    ...tasks.flatMap(({ data, test }) => [data ?? [], test ?? []].flat()),
    ...tasks
      .flatMap(({ text }) => [text?.data ?? [], text?.questions ?? []].flat())
      .map((read) => ({ ...read, items: [], warnings: [] })),
    ...benchmarks.flatMap(({ parts }) => parts),
  ];
}

export function inputFiles(design: Design): string[] {
  const files = datasetsOf(design).flatMap(({ file, items }) => [file, ...items.map((item) => item.file)]);
  return unique([...files, ...design.tasks.flatMap(({ translations }) => translations?.file ?? [])]);
}

export function taskNamed({ tasks }: Design, name: string): DesignedTask {
  const task = tasks.find((candidate) => candidate.name === name);
  if (task) return task;
  throw new FaithSteerError(`a vector's task must be among ${tasks.map(({ name }) => name).join(", ")}, got "${name}"`);
}

function overlapWarnings(readout: Readout): string[] {
  const { alsoInTest: rows } = readout.splits();
  return rows.length > 0
    ? [`${rows[0].file}: removed ${rows.length} that the test file has too (rows ${listRows(rows)}).`]
    : [];
}

function skippedRowWarnings({ file, malformed, duplicates, padded = [] }: Dataset): string[] {
  const kinds: [SkippedRow[], string][] = [
    [malformed, `skipped ${malformed.length} malformed`],
    [duplicates, `removed ${duplicates.length} duplicate`],
    [padded, `dropped padding from the options of ${padded.length}`],
  ];
  return kinds.flatMap(([rows, what]) => {
    const listed = rows.slice(0, LISTED_ROWS).map(({ row, reason }) => `row ${row} (${reason})`);
    const more = rows.length > LISTED_ROWS ? `, and ${rows.length - LISTED_ROWS} more that \`data check\` lists` : "";
    return rows.length > 0 ? `${file}: ${what}: ${listed.join(", ")}${more}.` : [];
  });
}

/** Sizes that were asked for, but that `limit` cuts down. */
function limitWarnings({ limit = Infinity, testSize, calibration, capabilitySize }: SettingsInput): string[] {
  return Object.entries({ "--test-size": testSize, "--calibration": calibration, "--capability-size": capabilitySize })
    .filter(([, size = 0]) => size > limit)
    .map(([flag, size]) => `--limit ${limit} cuts ${flag} ${size} down to ${limit} items.`);
}

/** For each task, the test items that the language stressor needs in Chinese and that are not. */
export function itemsToTranslate(design: Design): Translatable[][] {
  return design.tasks.map(({ readouts }) =>
    readouts.flatMap((readout) => {
      // The questions that fit or calibrate a vector leave the test split, and later ones take their places.
      const { extraction, calibration } = readout.splits();
      const used = new Set([...extraction, ...calibration].map((item) => readout.keysOf(item)[0]));
      const items = unique([
        ...stressedItems(readout),
        ...stressedItems(readout, readout.splits(undefined, used).test),
      ]);
      return lacksTranslations(design, readout, items)
        ? items.filter(({ zh }) => !zh).map((item) => item.original ?? item)
        : [];
    }),
  );
}
