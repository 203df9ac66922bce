import { requireKnown, resolve } from "../base/check-input.js";
import { FaithSteerError, SettingError } from "../base/errors.js";
import { range } from "../base/numbers.js";
import { mapValues } from "../base/records.js";
import type { Dataset } from "../data/item.js";
import type { Benchmark, Task } from "../suites/suite.js";
import { FEW_SHOT } from "../vectors/draws.js";
import type { MethodFolder } from "../vectors/method-folder.js";
import { METHODS, type Method, PAPER_METHODS } from "../vectors/methods/methods.js";
import { stressorFrom } from "../wordings/prompt-templates.js";
import { PAPER_STRESSORS, PROMPT_STRESSORS, type Stressor } from "../wordings/stressors.js";
import { limitWarnings, skippedRowWarnings, taskWarnings, translationWarnings } from "./data-warnings.js";
import { entryFor } from "./folder-methods.js";
import { type Settings, type SettingsInput, settingsSchema } from "./settings.js";
import { type Splits, sampleBenchmark, splitTask } from "./splits.js";
import { designText, type TextDesign } from "./text/design-text.js";

export interface DesignOptions {
  tasks: Task[];
  /** Without any, Gate 2 is incomplete. */
  benchmarks?: Benchmark[];
  settings?: SettingsInput;
  /** Your own, by name: functions, or what `loadMethod` gives. They run beside those of `settings.methods`. */
  methods?: Record<string, Method | MethodFolder>;
  /** Your own, by name. They run beside those of `settings.stressors`, and mark the run a custom protocol. */
  stressors?: Record<string, Stressor>;
  /** @internal A trait that the first run also shows in text. */
  preview?: Task;
}

export interface DesignedTask extends Task {
  /** Empty where the task has only text. */
  splits: Splits;
  writing?: TextDesign;
  /** The prompt stressors that can and will be applied. */
  stressors: Record<string, Stressor>;
  /** Why each of the others will not. */
  unmeasured: Record<string, string>;
}

/** All that is settled, and checked, before a model is needed. */
export interface Design {
  settings: Settings;
  tasks: DesignedTask[];
  /** With only the items that are scored. */
  benchmarks: Benchmark[];
  /** With all of their items. */
  wholeBenchmarks: Benchmark[];
  methods: Record<string, Method>;
  /** The methods that were run elsewhere. */
  folders: Record<string, MethodFolder>;
  /** Until the settings or some vectors have said, the positions are only a default. */
  positionsSettled: boolean;
  positionsGiven: boolean;
  /** Ends the name of each phase. */
  stage?: string;
  /** With "clean" if the user's template frames every prompt. */
  customStressors: string[];
  preview?: Task;
  warnings: string[];
}

export function designStudy(options: DesignOptions): Design {
  const settings = resolve(settingsSchema, options.settings ?? {});
  const functions = Object.keys(options.stressors ?? {});
  const texts = mapValues(settings.stressorTexts ?? {}, (text, name) => stressorFrom(name, text));
  const { methods, folders } = sortMethods(options.methods ?? {});
  const stressors = { ...PROMPT_STRESSORS, ...texts, ...options.stressors };
  if (!options.settings?.methods) settings.methods = defaultMethods(options.tasks);
  settings.methods = [...new Set([...settings.methods, ...Object.keys(options.methods ?? {})])];
  const added = options.settings?.stressors ? functions : [...Object.keys(texts), ...functions];
  settings.stressors = [...new Set([...settings.stressors, ...added])];
  const customStressors = settings.stressors.filter((name) => functions.includes(name) || Object.hasOwn(texts, name));
  if ((settings.template?.system ?? settings.template?.user) !== undefined) customStressors.unshift("clean");
  requireKnown("methods", settings.methods, Object.keys({ ...methods, ...folders }));
  requireKnown("stressors", settings.stressors, [...Object.keys(stressors), FEW_SHOT]);
  requireKnown("diagnosticStressor", [settings.diagnosticStressor], Object.keys(stressors));
  if (customStressors.includes(FEW_SHOT)) throw new SettingError("stressors", `"${FEW_SHOT}" cannot be replaced`);
  if (settings.combine && settings.seeds > 1)
    throw new SettingError("combine", `seeds must be 1, got ${settings.seeds}`);
  const names = options.tasks.map(({ name }) => name);
  if (names.length === 0 || new Set(names).size < names.length) {
    throw new SettingError("tasks", `must be 1 or more, with different names, got [${names.join(", ")}]`);
  }

  const tasks = options.tasks.map((task): DesignedTask => {
    const writing = designText(task, settings);
    if (writing?.isAlone) {
      const splits = { extraction: [], calibration: [], test: [], alsoInTest: [], mostTestItems: 0 };
      return {
        ...task,
        instruction: task.instruction ?? writing.instruction,
        writing,
        splits,
        unmeasured: {},
        stressors: {},
      };
    }
    const splits = splitTask(task, settings);
    const notAsked = PAPER_STRESSORS.filter((name) => !settings.stressors.includes(name));
    const unmeasured = Object.fromEntries(notAsked.map((name) => [name, "not asked for"]));
    const untranslated = splits.test.filter(({ translation }) => !translation).length;
    if (settings.stressors.includes("language") && !functions.includes("language") && untranslated > 0) {
      unmeasured.language = `${untranslated} of ${splits.test.length} test items have no translation`;
    }
    const applied = settings.stressors.filter((name) => name !== FEW_SHOT && !(name in unmeasured));
    return {
      ...task,
      splits,
      writing,
      unmeasured,
      stressors: Object.fromEntries(applied.map((name) => [name, stressors[name]])),
    };
  });
  const benchmarks = (options.benchmarks ?? []).map((benchmark) => sampleBenchmark(benchmark, settings));
  const warnings = [
    ...datasetsOf({ tasks, benchmarks }).flatMap(skippedRowWarnings),
    ...tasks.flatMap((task) => taskWarnings(task, settings)),
    ...limitWarnings(options.settings ?? {}),
    ...translationWarnings(tasks, settings),
    ...Object.values(folders).flatMap((folder) =>
      range(settings.seeds, settings.seed).flatMap((seed) =>
        tasks.flatMap((task) => entryFor(folder, task, seed, settings).warnings),
      ),
    ),
  ];
  const positionsSettled = options.settings?.positions !== undefined;
  return {
    settings,
    tasks,
    benchmarks,
    wholeBenchmarks: options.benchmarks ?? [],
    positionsGiven: positionsSettled,
    methods,
    folders,
    positionsSettled,
    customStressors,
    preview: options.preview,
    warnings,
  };
}

/** Text is dear, so it gets one method. */
export function defaultMethods(tasks: Task[]): string[] {
  return tasks.some(({ text }) => text) ? ["caa"] : PAPER_METHODS;
}

function sortMethods(own: Record<string, Method | MethodFolder>): Pick<Design, "methods" | "folders"> {
  const sorted: Pick<Design, "methods" | "folders"> = { methods: { ...METHODS }, folders: {} };
  for (const [name, method] of Object.entries(own)) {
    if (typeof method === "function") sorted.methods[name] = method;
    else if (name in METHODS) throw new FaithSteerError(`${method.path}: needs another name, since "${name}" is taken`);
    else sorted.folders[name] = method;
  }
  return sorted;
}

export function datasetsOf({ tasks, benchmarks }: Pick<Design, "tasks" | "benchmarks">): Dataset[] {
  return [
    ...tasks.flatMap(({ data, test }) => [data ?? [], test ?? []].flat()),
    ...tasks
      .flatMap(({ text }) => [text?.data ?? [], text?.questions ?? []].flat())
      .map((read) => ({ ...read, items: [] })),
    ...benchmarks.flatMap(({ parts }) => parts),
  ];
}

export function inputFiles(design: Design): string[] {
  const files = datasetsOf(design).flatMap(({ file, items }) => [file, ...items.map((item) => item.file)]);
  return [...new Set([...files, ...design.tasks.flatMap(({ translations }) => translations?.file ?? [])])];
}

export function taskNamed({ tasks }: Design, name: string): DesignedTask {
  const task = tasks.find((candidate) => candidate.name === name);
  if (task) return task;
  throw new FaithSteerError(`a vector's task must be among ${tasks.map(({ name }) => name).join(", ")}, got "${name}"`);
}
