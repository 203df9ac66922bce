import { join } from "node:path";
import type { Item } from "../data/item.js";
import { range } from "../numbers.js";
import { RELEASE } from "../release.js";
import { writeReport } from "../report/write-report.js";
import type { SteeringVector } from "../steering-vector.js";
import { stamp } from "../store/format.js";
import { RESULTS_FILE, type RunRecord, type RunSetup } from "../store/run-record.js";
import { saveVector } from "../store/vector-file.js";
import { writeJson } from "../store/write-whole.js";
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
  const record: RunRecord = {
    ...stamp("results"),
    ...describeSetup(study),
    warnings,
    decodedTokens: study.progress.done,
    results,
    repeats: judged.filter(isRepeat),
    published: results.flatMap(({ task, method }) => {
      const figures = study.task(task).fromPaper && publishedFigures(study.model.model, task, method);
      return figures ? [{ task, method, ...figures }] : [];
    }),
  };
  await writeJson(join(study.out, RESULTS_FILE), record);
  await writeReport(study, record);
  return record;
}

/** A run up to its evaluation: it plans, extracts and calibrates, as far as the scope goes, and saves the vectors. */
export async function prepareVectors(study: Study, scope: Scope): Promise<SteeringVector[]> {
  const { settings, tasks } = study.design;
  study.progress.expect(await plan(study, scope));
  await writeJson(join(study.out, "settings.json"), { ...stamp("settings"), ...describeSetup(study) });
  const finish = async (vectors: SteeringVector[]): Promise<SteeringVector[]> => {
    const finished = scope.until === "extract" ? vectors : await calibrate(study, vectors);
    for (const vector of finished) await saveVector(vectorPath(study, vector), vector);
    return finished;
  };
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

export function vectorPath(study: Study, { task, method, extraction }: SteeringVector): string {
  const seed = study.design.settings.seeds > 1 ? `.seed-${extraction?.seed}` : "";
  const safe = (name: string): string =>
    name.replace(/[^\p{L}\p{N}_-]/gu, (other) => `%${other.codePointAt(0)?.toString(16)}`);
  return join(study.out, "vectors", safe(task), `${safe(method)}${seed}.safetensors`);
}

function describeSetup({ design, model: info }: Study): RunSetup {
  const { limits: _limits, warnings: _warnings, protocol: _protocol, oldestProtocol: _oldest, ...model } = info;
  const rowsOf = (items: Item[]): number[] => [...new Set(items.map(({ row }) => row))];
  return {
    release: RELEASE,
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
