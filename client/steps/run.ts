import { join } from "node:path";
import type { Item } from "../data/item.js";
import { range } from "../numbers.js";
import { RELEASE } from "../release.js";
import { collectPrompts } from "../report/collect-prompts.js";
import type { SteeringVector } from "../steering-vector.js";
import { stamp } from "../store/format.js";
import { type PlacedVector, placeVectors } from "../store/place-vectors.js";
import { encodePrompts, PROMPTS_FILE } from "../store/prompt-file.js";
import type { Files } from "../store/publish.js";
import { REPORT_FILE, SETTINGS_FILE } from "../store/run-folder.js";
import { RESULTS_FILE, type RunRecord, type RunSetup } from "../store/run-record.js";
import { toJson } from "../store/write-whole.js";
import { STRESSOR_VERSION } from "../stressors.js";
import { publishedFigures } from "../suites/paper/published.js";
import type { Result } from "../verdict/result.js";
import { verdict } from "../verdict/verdict.js";
import { calibrate } from "./calibrate.js";
import { datasetsOf } from "./design.js";
import { evaluate } from "./evaluate.js";
import { extractTask } from "./extract.js";
import { plan, type Scope } from "./plan.js";
import type { Study } from "./study.js";

/** Extracts (unless given vectors), calibrates, evaluates and judges, and writes it all to the run folder. */
export async function run(study: Study, given?: SteeringVector[]): Promise<RunRecord> {
  const { settings, warnings } = study.design;
  const vectors = await prepareVectors(study, { vectors: given, until: "evaluate" });
  const judged = verdict(await evaluate(study, vectors), settings);
  const isRepeat = ({ extraction }: Result): boolean => !given && extraction?.seed !== settings.seed;
  const results = judged.filter((result) => !isRepeat(result));
  const placed = placeVectors(study.out, vectors, settings.seeds);
  const record: RunRecord = {
    ...stamp("results"),
    ...describeSetup(study),
    warnings,
    decodedTokens: study.progress.done,
    vectors: placed.map(({ file, sha256 }) => ({ file, sha256 })),
    results,
    repeats: judged.filter(isRepeat),
    published: results.flatMap(({ task, method }) => {
      const figures = study.task(task).fromPaper && publishedFigures(study.model.model, task, method);
      return figures ? [{ task, method, ...figures }] : [];
    }),
  };
  const prompts = await collectPrompts(study, [...new Set(results.map(({ task }) => task))]);
  // The charting library is slow to load, and no command should wait for it at its start.
  const { renderPage } = await import("../report/page/page.js");
  publishRun(study, placed, {
    [RESULTS_FILE]: toJson(record),
    [PROMPTS_FILE]: encodePrompts(prompts),
    [REPORT_FILE]: renderPage(record, prompts),
  });
  return record;
}

/** Stores the vectors of a run that stops short of a verdict, and gives their paths. */
export function storeVectors(study: Study, vectors: SteeringVector[]): string[] {
  const placed = placeVectors(study.out, vectors, study.design.settings.seeds);
  publishRun(study, placed);
  return placed.map(({ file }) => join(study.out, file));
}

function publishRun(study: Study, vectors: PlacedVector[], records: Record<string, string> = {}): void {
  const settings = toJson({ ...stamp("settings"), ...describeSetup(study) });
  const files: Files = new Map(Object.entries({ [SETTINGS_FILE]: settings, ...study.invocation?.files, ...records }));
  for (const { file, content } of vectors) if (content) files.set(file, content);
  study.folder.publish(files, study.invocation?.keeps);
}

/** A run up to its evaluation: it plans, extracts and calibrates, as far as the scope goes. */
export async function prepareVectors(study: Study, scope: Scope): Promise<SteeringVector[]> {
  const { settings, tasks } = study.design;
  study.progress.expect(await plan(study, scope));
  // A new folder says at once what it is for. An earlier command's files stay whole until this one has finished.
  if (![SETTINGS_FILE, RESULTS_FILE].some((name) => study.folder.has(name))) publishRun(study, []);
  const finish = async (vectors: SteeringVector[]): Promise<SteeringVector[]> =>
    scope.until === "extract" ? vectors : calibrate(study, vectors);
  if (scope.vectors) return finish(scope.vectors);

  // Calibration follows its task's layer search at once, while the server still has the prompts in its cache.
  const vectors: SteeringVector[] = [];
  for (const seed of range(settings.seeds, settings.seed)) {
    for (const group of settings.pool ? [tasks] : tasks.map((task) => [task])) {
      const extracted: SteeringVector[] = [];
      for (const task of group) extracted.push(...(await extractTask(study, task, seed)));
      vectors.push(...(await finish(extracted)));
    }
  }
  return vectors;
}

function describeSetup({ design, model: info, invocation }: Study): RunSetup {
  const { limits: _limits, warnings: _warnings, protocol: _protocol, oldestProtocol: _oldest, ...model } = info;
  const rowsOf = (items: Item[]): number[] => [...new Set(items.map(({ row }) => row))];
  return {
    release: RELEASE,
    command: invocation?.command,
    model,
    settings: design.settings,
    stressorVersion: STRESSOR_VERSION,
    files: datasetsOf(design).map(({ file, sha256, malformed, duplicates }) => ({
      file,
      sha256,
      malformed,
      duplicates,
    })),
    tasks: design.tasks.map(({ name, data, test, instruction, translations, splits }) => ({
      name,
      data: data?.file,
      test: test?.file,
      instruction,
      translations,
      rows: {
        extraction: rowsOf(splits.extraction),
        calibration: rowsOf(splits.calibration),
        alsoInTest: rowsOf(splits.alsoInTest),
      },
    })),
  };
}
