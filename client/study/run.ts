import { join } from "node:path";
import { stamp } from "../base/format.js";
import { range } from "../base/numbers.js";
import type { Files } from "../base/publish.js";
import { RELEASE } from "../base/release.js";
import { toJson } from "../base/write-whole.js";
import type { Item } from "../data/item.js";
import { calibrate } from "../protocol/calibrate.js";
import type { Context } from "../protocol/context.js";
import { datasetsOf, taskNamed } from "../protocol/design.js";
import { evaluate } from "../protocol/evaluate.js";
import { type ExploreOptions, explorePoints, planExploration } from "../protocol/explore.js";
import { extractTask } from "../protocol/extract.js";
import { type Phase, plan, type Scope } from "../protocol/plan.js";
import { splitStudy } from "../protocol/split-study.js";
import { asPreview, previewContext } from "../protocol/text/preview.js";
import type { VerdictTrial } from "../protocol/verdict-trials.js";
import { encodePrompts, PROMPTS_FILE, type PromptSet } from "../record/prompt-file.js";
import { RESULTS_FILE, type RunRecord, type RunSetup, withPreview } from "../record/run-record.js";
import { publishedFigures } from "../suites/paper/published.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import { isBeyondPaper } from "../verdict/evidence.js";
import type { Result } from "../verdict/result.js";
import { verdict } from "../verdict/verdict.js";
import { cleanPrompt, STRESSOR_VERSION } from "../wordings/stressors.js";
import { type PlacedVector, placeVectors } from "./place-vectors.js";
import { REPORT_FILE, SETTINGS_FILE } from "./run-folder.js";
import type { Study } from "./study.js";

/** Extracts (unless given vectors), calibrates, evaluates and judges, and writes it all to the run folder. */
export async function run(study: Study, given?: SteeringVector[]): Promise<RunRecord> {
  const vectors = await prepareVectors(study, { vectors: given, until: "evaluate" });
  return judge(study, study.context, vectors, { hasRepeats: !given });
}

/** Tries layers × strengths on items that the verdict does not use, and then judges the best point of each method. */
export async function explore(study: Study, options: ExploreOptions = {}): Promise<RunRecord> {
  start(study, await planExploration(study.context, options));
  const { explorations, picks } = await explorePoints(study.context, options);
  return judge(study, splitStudy(study.context).confirming, picks, { explorations });
}

function start(study: Study, phases: Phase[]): void {
  study.progress.expect(phases);
  // A new folder says at once what it is for. An earlier command's files stay whole until this one has finished.
  if (![SETTINGS_FILE, RESULTS_FILE].some((name) => study.folder.has(name))) publishRun(study, []);
}

async function judge(
  study: Study,
  context: Context,
  vectors: SteeringVector[],
  { hasRepeats = false, explorations }: { hasRepeats?: boolean } & Pick<RunRecord, "explorations">,
): Promise<RunRecord> {
  const { design, model } = context;
  const { settings, warnings } = design;
  const { evidence, trials } = await evaluate(context, vectors);
  const judged = verdict(evidence, settings);
  const preview = await previewText(context);
  const isRepeat = ({ extraction }: Result): boolean =>
    hasRepeats && (extraction?.seed ?? settings.seed) !== settings.seed;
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
    explorations,
    preview,
    published: results
      .filter((result) => !isBeyondPaper(result))
      .flatMap(({ task, method }) => {
        const figures = taskNamed(design, task).fromPaper && publishedFigures(model.model, task, method);
        return figures ? [{ task, method, ...figures }] : [];
      }),
  };
  const prompts = await promptsOf(study.context, trials);
  // The charting library is slow to load, and no command should wait for it at its start.
  const { renderPage } = await import("../report/page/page.js");
  publishRun(study, placed, {
    [RESULTS_FILE]: toJson(record),
    [PROMPTS_FILE]: encodePrompts(prompts),
    [REPORT_FILE]: renderPage(withPreview(record), prompts),
  });
  return record;
}

async function previewText(whole: Context): Promise<Result | undefined> {
  const context = previewContext(whole);
  if (!context) return undefined;
  const { tasks, settings } = context.design;
  const vectors = await calibrate(context, await extractTask(context, tasks[0], settings.seed));
  return asPreview(verdict((await evaluate(context, vectors)).evidence, settings)[0]);
}

/** Stores the vectors of a run that stops short of a verdict, and gives their paths. */
export function storeVectors(study: Study, vectors: SteeringVector[]): string[] {
  const placed = placeVectors(study.out, vectors, study.context.design.settings.seeds);
  publishRun(study, placed);
  return placed.map(({ file }) => join(study.out, file));
}

function publishRun(study: Study, vectors: PlacedVector[], records: Record<string, string> = {}): void {
  const settings = toJson({ ...stamp("settings"), ...describeSetup(study) });
  const files: Files = new Map(
    Object.entries({ [SETTINGS_FILE]: settings, ...study.options.invocation?.files, ...records }),
  );
  for (const { file, content } of vectors) if (content) files.set(file, content);
  study.folder.publish(files, study.options.invocation?.keeps);
}

/** A run up to its evaluation: it plans, extracts and calibrates, as far as the scope goes. */
export async function prepareVectors(study: Study, scope: Scope): Promise<SteeringVector[]> {
  const context = study.contextFor(scope);
  const { settings, tasks } = context.design;
  start(study, await plan(context, scope));
  const finish = async (vectors: SteeringVector[]): Promise<SteeringVector[]> =>
    scope.until === "extract" ? vectors : calibrate(context, vectors);
  if (scope.vectors) return finish(scope.vectors);

  // Calibration follows its task's layer search at once, while the server still has the prompts in its cache.
  const vectors: SteeringVector[] = [];
  for (const seed of range(settings.seeds, settings.seed)) {
    for (const group of settings.pool ? [tasks] : tasks.map((task) => [task])) {
      const extracted: SteeringVector[] = [];
      for (const task of group) extracted.push(...(await extractTask(context, task, seed)));
      vectors.push(...(await finish(extracted)));
    }
  }
  return vectors;
}

/** The runner has rendered each already, so the server is not asked. */
async function promptsOf({ runner }: Context, trials: VerdictTrial[]): Promise<PromptSet[]> {
  const sets: PromptSet[] = [];
  for (const trial of trials.filter(({ id: [kind], items }) => kind !== "variants" && items.length > 0)) {
    const prompts = (await runner.prompts(trial)).map(({ text, labels }, index) => {
      const item = trial.items[index];
      return { file: item.file, row: item.row, question: cleanPrompt(item).user, text, target: labels[item.target] };
    });
    sets.push({ id: trial.id, prompts });
  }
  return sets;
}

function describeSetup({ context: { design, model: info }, options: { invocation } }: Study): RunSetup {
  const { model: name, revision, fingerprint, architecture, precision, device, ...shape } = info;
  const { layerCount, width, vocabularySize, hasChatTemplate } = shape;
  const model = {
    model: name,
    revision,
    fingerprint,
    architecture,
    precision,
    device,
    layerCount,
    width,
    vocabularySize,
    hasChatTemplate,
  };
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
