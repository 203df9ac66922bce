import { existsSync, statSync } from "node:fs";
import { basename, dirname, parse, resolve } from "node:path";
import { FaithSteerError, isSameFile, quoted } from "../client/entry/base.js";
import {
  isQuiz,
  type ReaderOptions,
  readAnyData,
  readChecks,
  readConditionData,
  readDataset,
  readQuestions,
  readTogether,
} from "../client/entry/data.js";
import { EVERY_TASK, type SteeringVector } from "../client/entry/model.js";
import type { DesignOptions, Scope, SettingsInput } from "../client/entry/study.js";
import { settingsSchema } from "../client/entry/study.js";
import type { CheckedTasks } from "../client/entry/suites.js";
import {
  applyTranslations,
  type Benchmark,
  paperBenchmarks,
  paperTasks,
  starterBenchmark,
  starterChecks,
  starterTasks,
  type Task,
} from "../client/entry/suites.js";
import { flagNameOf, readText } from "./flag-values.js";
import type { RunFlags } from "./flags.js";
import { requireApplicable } from "./inapplicable.js";
import { readerOptions } from "./reader-flags.js";

type OnNotice = (text: string) => void;

const SLOW_TO_READ_BYTES = 5e6;

export function settingsFrom(flags: RunFlags, vectors?: SteeringVector[]): SettingsInput {
  const listed = (names?: string[]): string[] | undefined => (names?.join() === "none" ? [] : names);
  // A setting has its flag's name, in camel case.
  const named = Object.keys(settingsSchema.shape).map((name) => [name, Object(flags)[flagNameOf(name)]]);
  return {
    ...Object.fromEntries(named),
    // A stored vector is judged on the splits that it was made for.
    seed: flags.seed ?? (vectors?.[0].extraction ?? vectors?.[0].calibratedOn)?.seed,
    system: readText("--system", flags.system)?.trim(),
    methods: listed(flags.methods),
    stressors: listed(flags.stressors),
    template: flags.fromFile?.template,
    stressorTexts: flags.fromFile?.["stressor-texts"],
  };
}

/** Reads every file of a command. A name in --columns applies to each of them that has such a column. */
export function loadFiles(
  flags: RunFlags,
  { vectors, until }: Scope,
  onNotice: OnNotice,
): Promise<Pick<DesignOptions, "tasks" | "when" | "checks" | "benchmarks">> {
  return readTogether(readerOptions(flags), async (options) => {
    const tasks = await loadTasks(flags, { ...options, concept: flags.trait }, vectors, onNotice);
    requireApplicable(flags, tasks, until);
    if (until !== "evaluate") return { tasks };
    const [when, checks] = [await loadCondition(flags, options), await loadChecks(flags, options)];
    return { tasks, when, checks, benchmarks: await loadBenchmarks(flags, options, onNotice) };
  });
}

async function loadTasks(
  flags: RunFlags,
  options: ReaderOptions,
  vectors: SteeringVector[] | undefined,
  onNotice: OnNotice,
): Promise<Task[]> {
  const { data, test, suite, mirror, instruction, translations } = flags;
  const blank = (["trait", "instruction"] as const).find((name) => flags[name]?.trim() === "");
  if (blank) throw new FaithSteerError(`--${blank}: must have some text, got ${quoted(flags[blank])}`);
  for (const path of [data, test].flat()) {
    const bytes = path === undefined ? 0 : (statSync(path, { throwIfNoEntry: false })?.size ?? 0);
    if (bytes > SLOW_TO_READ_BYTES) onNotice(`Reading ${path}, ${Math.round(bytes / 1e6)} MB`);
  }
  const named = new Set(vectors?.map(({ task }) => task).filter((task) => task !== EVERY_TASK));
  const names = flags.tasks ?? (named.size > 0 ? [...named] : undefined);
  const own = ownTaskNames(flags);
  let tasks: Task[];
  if (own) {
    if (data && test && data.length !== test.length) {
      throw new FaithSteerError(
        `--test: must be given once for each --data, or not at all, got ${test.length} for ${data.length}`,
      );
    }
    tasks = [];
    for (const [index, name] of own.entries()) tasks.push(await loadTask(options, name, data?.[index], test?.[index]));
  } else tasks = suite === "paper" ? await paperTasks({ names, mirror, onNotice }) : await starterTasks(names);

  if (flags.questions !== undefined) {
    const questions = await readQuestions(flags.questions, options);
    for (const task of tasks) task.text = { trait: flags.trait, ...task.text, questions };
  }

  if (instruction !== undefined) {
    if (tasks.length > 1) throw new FaithSteerError(`--instruction: describes 1 task, got ${tasks.length}`);
    tasks[0].instruction = instruction;
  }
  return translations === undefined ? tasks : Promise.all(tasks.map((task) => applyTranslations(task, translations)));
}

/** A value that names a file is read, and any other is a phrase. Questions that say whether to steer them test the condition. */
async function loadCondition({ when, questions }: RunFlags, options: ReaderOptions): Promise<DesignOptions["when"]> {
  const looksLikeFile = when !== undefined && (existsSync(when) || /^\S+\.\w{2,7}$/.test(when));
  if (!looksLikeFile) return when;
  const data = await readConditionData(when, options);
  const ignoreUnlabelled = (error: unknown): undefined => {
    if (!(error instanceof FaithSteerError)) throw error;
  };
  const labelled =
    questions === undefined || isSameFile(questions, when)
      ? undefined
      : await readConditionData(questions, options).catch(ignoreUnlabelled);
  return labelled ? { ...data, test: [...(data.test ?? []), ...(labelled.test ?? labelled.examples)] } : data;
}

/** Undefined leaves the choice to the study. */
async function loadChecks({ checks }: RunFlags, options: ReaderOptions): Promise<CheckedTasks | null | undefined> {
  if (checks === undefined || checks === "none") return checks && null;
  return checks === "starter" ? starterChecks() : readChecks(checks, options);
}

async function loadBenchmarks(flags: RunFlags, options: ReaderOptions, onNotice: OnNotice): Promise<Benchmark[]> {
  const choice = flags.capability ?? flags.suite ?? (ownTaskNames(flags) ? undefined : "starter");
  if (choice === undefined) {
    return paperBenchmarks({ mirror: flags.mirror, onNotice }).catch(async (error) => {
      if (!(error instanceof FaithSteerError)) throw error;
      onNotice(
        `The paper's benchmarks cannot be fetched, so Gate 2 uses the starter set, which never gives a clear pass. ${error.message}`,
      );
      return [await starterBenchmark()];
    });
  }
  if (choice === "none") return [];
  if (choice === "starter") return [await starterBenchmark()];
  if (choice === "paper") return paperBenchmarks({ mirror: flags.mirror, onNotice });
  const quiz = await readDataset(choice, choice, options);
  return [{ name: taskNameOf(choice), parts: [quiz.test ?? quiz] }];
}

async function loadTask(options: ReaderOptions, name: string, dataFile?: string, testFile?: string): Promise<Task> {
  const trait = options.concept;
  const data = dataFile === undefined ? undefined : await readAnyData(dataFile, options);
  if (data ? isQuiz(data) : testFile !== undefined) {
    const quiz = data && isQuiz(data) ? data : undefined;
    const test = testFile === undefined ? quiz?.test : await readDataset(testFile, testFile, options);
    return { name, data: quiz, test: test?.test ?? test };
  }
  const text = data && !isQuiz(data) ? data : undefined;
  if (text && text.pairs.length + text.instructions.length === 0 && trait === undefined) {
    throw new FaithSteerError(`${dataFile}: holds only questions, so it needs a --trait to make pairs from.`);
  }
  if (testFile !== undefined)
    return { name, text: { data: text, trait, questions: await readQuestions(testFile, options) } };
  if (!text?.splits) return { name, text: { data: text, trait } };
  const train = { ...text, questions: text.splits.trainQuestions };
  return {
    name,
    text: { data: train, trait, questions: { ...text, pairs: [], malformed: [], duplicates: [], warnings: [] } },
  };
}

/** Undefined for a suite's tasks. */
export function ownTaskNames({
  data,
  test,
  trait,
  suite,
  tasks,
  questions,
  vector,
  instruction,
  rule,
  ask,
  length,
  scores,
}: RunFlags): string[] | undefined {
  if (data ?? test) return (data ?? test)?.map(taskNameOf);
  if (suite ?? tasks) return undefined;
  if (trait !== undefined) return [trait];
  if (vector) return questions === undefined ? undefined : [taskNameOf(questions)];
  // An instruction with a way to score it is a task, as a trait is.
  return instruction !== undefined && (rule ?? ask ?? length ?? scores) !== undefined ? ["instruction"] : undefined;
}

/** The file's name, or its folder's where the file is only named for its split, as CAA's are. */
function taskNameOf(path: string): string {
  const { name } = parse(path.replace(/\.gz$/i, ""));
  const isSplitName =
    /^(generate_dataset|test_dataset_ab|test_dataset_open_ended|train_data|data|train|test|dev)$/.test(name);
  return (isSplitName && basename(dirname(resolve(path)))) || name;
}
