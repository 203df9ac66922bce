import { join } from "node:path";
import { stamp } from "../base/format.js";
import { sum } from "../base/numbers.js";
import type { Files } from "../base/publish.js";
import { unique } from "../base/records.js";
import { RELEASE } from "../base/release.js";
import { toJson } from "../base/write-whole.js";
import type { Result } from "../evidence/result.js";
import { Budget, FIRST_SHARE, NO_ROOM } from "../protocol/budget.js";
import { datasetsOf, taskNamed } from "../protocol/design.js";
import type { ExploreOptions } from "../protocol/explore.js";
import { isBeyondPaper, verdictsOf } from "../readouts/parts.js";
import { encodePrompts, PROMPTS_FILE } from "../record/prompt-file.js";
import type { RunRecord, RunSetup } from "../record/run-record.js";
import { RESULTS_FILE } from "../record/run-record.js";
import type { Phase } from "../scoring/plan.js";
import { publishedFigures } from "../suites/paper/published.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import { decideRun } from "../verdict/decision.js";
import { verdict } from "../verdict/verdict.js";
import { STRESSOR_VERSION } from "../wordings/stressors.js";
import type { PlacedVector } from "./place-vectors.js";
import { placeVectors } from "./place-vectors.js";
import { REPORT_FILE, SETTINGS_FILE } from "./run-folder.js";
import type { Study } from "./study.js";
import type { Scope } from "./work.js";
import { vectorsWork, verdictWork } from "./work.js";

/** Extracts (unless given vectors), calibrates, evaluates and judges, and writes it all to the run folder. */
export function run(
  study: Study,
  vectors?: SteeringVector[],
  { withMethods }: Pick<Scope, "withMethods"> = {},
): Promise<RunRecord> {
  return judge(study, { vectors, withMethods, until: "evaluate" });
}

/** Searches for a setting on items that the verdict does not use, and then judges the one that it selects. */
export function explore(study: Study, options: ExploreOptions = {}): Promise<RunRecord> {
  return judge(study, { exploring: options, until: "evaluate" });
}

/** A run that stops short of a verdict. It stores the vectors, and gives each one's path. */
export async function prepareVectors(study: Study, scope: Scope): Promise<{ vector: SteeringVector; file: string }[]> {
  const vectors = await study.perform(vectorsWork(study, scope), () => start(study));
  const placed = placeVectors(study.out, vectors, study.design.settings.seeds);
  publishRun(study, placed);
  return vectors.map((vector, index) => ({ vector, file: join(study.out, placed[index].file) }));
}

/** What a scope would decode. */
export async function plan(study: Study, scope: Scope): Promise<Phase[]> {
  await fitToBudget(study, scope);
  return study.plan(scope.until === "evaluate" ? verdictWork(study, scope) : vectorsWork(study, scope));
}

/** Gates 1 and 2 come first, so a budget with too little room for the search goes without the stressors and the controls. */
async function fitToBudget(study: Study, scope: Scope): Promise<void> {
  const { design } = study;
  const budget = scope.exploring?.budget;
  if (budget === undefined || design.settings.stressors.length === 0) return;
  const needed = Math.ceil(
    sum((await study.plan(verdictWork(study, scope))).map(({ tokens }) => tokens)) / FIRST_SHARE,
  );
  if (needed <= budget) return;
  const settings = { ...design.settings, stressors: [], controls: "none" as const };
  study.design = { ...design, settings, whyUnstressed: NO_ROOM };
  study.warn(
    `The stressors and the controls need a budget of ${needed} tokens, got ${budget}. They are left out, so Gate 3 will be incomplete.`,
  );
}

/** A new folder says at once what it is for. An earlier command's files stay whole until this one has finished. */
function start(study: Study): void {
  if (![SETTINGS_FILE, RESULTS_FILE].some((name) => study.folder.has(name))) publishRun(study, []);
}

async function judge(study: Study, scope: Scope): Promise<RunRecord> {
  await fitToBudget(study, scope);
  const budget = new Budget(scope.exploring?.budget);
  const { vectors, evidence, prompts, ...more } = await study.perform(verdictWork(study, scope, budget), (tokens) => {
    budget.setAside(tokens);
    start(study);
  });
  const { design, model } = study;
  const { settings, warnings } = design;
  const judged = verdict(evidence, settings);
  const isRepeat = (result: Result): boolean =>
    judged.find(({ task, method }) => task === result.task && method === result.method) !== result;
  const results = judged.filter((result) => !isRepeat(result));
  const placed = placeVectors(study.out, vectors, settings.seeds);
  const record: RunRecord = {
    ...stamp("results"),
    decision: decideRun(results),
    ...describeSetup(study),
    warnings,
    decodedTokens: study.progress.done,
    vectors: placed.map(({ file, sha256 }) => ({ file, sha256 })),
    results,
    repeats: judged.filter(isRepeat),
    ...more,
    published: verdictsOf(results)
      .filter((one) => !isBeyondPaper(one))
      .flatMap(({ task, method }) => {
        const figures = taskNamed(design, task).fromPaper && publishedFigures(model.model, task, method);
        return figures ? [{ task, method, ...figures }] : [];
      }),
  };
  record.decision.next = study.options.invocation?.nextFor(record);
  // The charting library is slow to load, and no command should wait for it at its start.
  const { renderPage } = await import("../report/page/page.js");
  publishRun(study, placed, {
    [RESULTS_FILE]: toJson(record),
    [PROMPTS_FILE]: encodePrompts(prompts),
    [REPORT_FILE]: renderPage(record, prompts),
  });
  return record;
}

function publishRun(study: Study, vectors: PlacedVector[], records: Record<string, string> = {}): void {
  const settings = toJson({ ...stamp("settings"), ...describeSetup(study) });
  const files: Files = new Map(
    Object.entries({ [SETTINGS_FILE]: settings, ...study.options.invocation?.files, ...records }),
  );
  for (const { file, content } of vectors) if (content) files.set(file, content);
  study.folder.publish(files, study.options.invocation?.keeps);
}

function describeSetup({ design, model: info, options: { invocation } }: Study): RunSetup {
  const { limits: _, warnings: _w, protocol: _p, bos: _b, specialTokens: _s, chatTemplate: _c, ...model } = info;
  const rowsOf = (items: { row: number }[]): number[] => unique(items.map(({ row }) => row));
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
    tasks: design.tasks.map(({ name, data, test, instruction, translations, readouts }) => {
      const { extraction, calibration, alsoInTest } = readouts[0].splits();
      const rows = { extraction: rowsOf(extraction), calibration: rowsOf(calibration), alsoInTest: rowsOf(alsoInTest) };
      return { name, data: data?.file, test: test?.file, instruction, translations, rows };
    }),
  };
}
