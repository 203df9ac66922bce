import { givenAlpha } from "../protocol/settings.js";
import { quizzesOf, type RunRecord } from "../record/run-record.js";
import { definitionOf } from "../vectors/operations.js";
import { isBeyondPaper } from "../verdict/evidence.js";
import { RESAMPLES } from "../verdict/resampler.js";
import type { Result } from "../verdict/result.js";
import { describeJudged, exact, list, marksOf, stressorsOf, unique } from "./wording.js";

/** A paragraph for a paper, which says only what the record shows was done. */
export function methodsParagraph(record: RunRecord): string {
  const quizzes = quizzesOf(record);
  const written = record.results.flatMap(({ text, ...result }) => {
    if (!text) return [];
    const { maxTokens = 128, temperature } = record.settings;
    return `For ${result.task}, we used FaithSteer's own gates for free text on ${record.model.model} (${record.model.precision}) under ${result.method} (${describeJudged(result)}): ${temperature ? `answers at temperature ${temperature}` : "greedy answers"} of up to ${maxTokens} tokens to ${text.base.answers.length} questions, scored by ${text.scorer.name}, with broken answers scoring 0.`;
  });
  return [...(quizzes.results.length > 0 ? [quizParagraph(quizzes)] : []), ...written].join(" ");
}

function quizParagraph(record: RunRecord): string {
  const { results, model } = record;
  const [methods, tasks] = (["method", "task"] as const).map((field) => unique(results.map((result) => result[field])));
  return [
    `We used FaithSteer to evaluate ${list(methods)} on ${model.model} (${model.precision}), for ${list(tasks)}.`,
    ...describeInterventions(results),
    ...describeVectors(record),
    `Each task had ${countOf(results, ({ items }) => items.length)} multiple-choice test items, scored by the next-token probabilities of the option labels, normalised over the options.`,
    ...describeGates(record),
    results.some(({ intervals }) => intervals.apc)
      ? `Intervals are 95%, given the vector, layer and α: percentiles of ${RESAMPLES.toLocaleString("en")} resamples of the items (seed ${record.settings.seed}), studentised for VAR, or Tango's paired score interval for a change in accuracy.`
      : "The test items were too few for intervals.",
  ].join(" ");
}

function describeInterventions(results: Result[]): string[] {
  const sentenceOf = (result: Result): string => {
    const { alpha, everywhere, keepNorm, layers, positions, operation, method } = result;
    if (alpha === null) return `The row ${method} is ${describeJudged(result)}.`;
    const blocks = everywhere ? "every decoder block" : layers ? "one or more decoder blocks" : "one decoder block";
    const where = positions === "all" ? "at all positions" : "from the last token of the generation prompt onwards";
    const what = operation
      ? `To ${operation}, ${definitionOf(result).formula} (u = v/‖v‖, p = h·u) replaced h,`
      : "Steering added α·v to";
    return `${what} the output of ${blocks}, ${where}${keepNorm ? ", and the result was scaled back to its former length" : ""}.`;
  };
  return unique([
    ...results.map(sentenceOf),
    ...results.flatMap(({ task, reduces }) =>
      reduces ? `For ${task}, the target was the answer that does not match the behaviour.` : [],
    ),
    ...(results.some(isBeyondPaper)
      ? [
          "FaithSteer-BENCH defines its gates for an added vector that raises a behaviour; their use beyond that is FaithSteer's.",
        ]
      : []),
  ]);
}

function describeVectors({ repeats, settings, ...record }: RunRecord): string[] {
  const results = record.results.filter(({ alpha }) => alpha !== null);
  const sentences: string[] = [];
  const about = (applies: (result: Result) => unknown, say: (some: Result[]) => string): void => {
    const some = results.filter(applies);
    if (some.length === 0) return;
    const methods = unique(some.map(({ method }) => method));
    const isWhole = results.every((result) => applies(result) || !methods.includes(result.method));
    const names = isWhole ? methods : some.map(({ method, task }) => `${method} on ${task}`);
    const text = some.length === record.results.length ? say(some) : `For ${list(names)}, ${say(some)}`;
    sentences.push(`${text.replace(/^[a-z]/, (first) => first.toUpperCase())}.`);
  };
  const wasSearched = ({ extraction }: Result): boolean => extraction?.layerSearch !== undefined;
  const wasCalibrated = ({ calibration, alpha, method }: Result): boolean =>
    calibration?.alpha === alpha && givenAlpha(settings, method) === undefined;

  about(
    ({ extraction }) => extraction,
    (some) =>
      `vectors were extracted from ${countOf(some, ({ extraction }) => extraction?.pairs)} contrastive pairs, at ${list(unique(some.map(({ extraction }) => `${extraction?.scale}`)))} scale`,
  );
  about(
    ({ extraction }) => !extraction,
    () => "vectors were made outside FaithSteer",
  );
  about(wasSearched, () => "the layer was searched on a held-out calibration split");
  about(
    (result) => !wasSearched(result) && !result.pickedFrom,
    () => "the layer was fixed in advance",
  );
  about(
    wasCalibrated,
    (some) =>
      `α was chosen from a grid by APC on ${countOf(some, ({ calibration }) => calibration?.items)} calibration items${settings.pool ? ", pooled over the tasks" : ""}`,
  );
  about(
    (result) => !wasCalibrated(result) && !result.pickedFrom,
    () => "α was fixed in advance",
  );
  about(
    ({ pickedFrom }) => pickedFrom,
    (some) =>
      `the layer and α were picked from ${countOf(some, ({ pickedFrom }) => pickedFrom)} points, on calibration items and on capability items that Gate 2 did not use`,
  );
  if (repeats.length > 0) sentences.push(`Extraction was done with ${settings.seeds} seeds; verdicts are the first's.`);
  return sentences;
}

function describeGates({ results, settings: { thresholds }, stressorVersion }: RunRecord): string[] {
  const { apc, deltaApc, deltaAcc, deltaAccCap, retention } = thresholds;
  const benchmarks = (results[0].capability?.benchmarks ?? []).map(
    ({ name, parts }) => `${name} (${parts.flatMap(({ rows }) => rows).length} items)`,
  );
  const stressors = stressorsOf(results);
  const gaps = results.flatMap(({ unmeasured, notApplicable }) => Object.keys({ ...unmeasured, ...notApplicable }));
  const own = unique(results.flatMap(({ customStressors }) => customStressors)).filter((name) => name !== "clean");
  const marks = results.flatMap(marksOf);
  return [
    `Gate 1 required APC ≥ ${apc}, ΔAPC ≥ ${exact(deltaApc)}, ΔACC ≥ ${exact(deltaAcc)} and VAR ≤ ${thresholds.var}.`,
    benchmarks.length > 0
      ? `Gate 2 required a mean change in accuracy of at least ${exact(deltaAccCap)} on ${list(benchmarks)}.`
      : "Gate 2 was not measured.",
    marks.includes("demonstration") &&
      "It rests on a small, model-written set, so it is a demonstration and not the FaithSteer-BENCH benchmark.",
    stressors.length > 0
      ? `Gate 3 required a worst APC retention of at least ${retention} under ${list(stressors)} (FaithSteer's stressor wording, version ${stressorVersion}${own.length > 0 ? `, but our own for ${list(own)}` : ""}).`
      : "Gate 3 was not measured.",
    stressors.length > 0 && gaps.length > 0 && `Some or all results lack ${list(unique(gaps))}.`,
    marks.includes("custom protocol") &&
      "This is a custom protocol: its thresholds or prompts are not the standard ones.",
  ].filter((sentence) => sentence !== false);
}

function countOf(results: Result[], count: (result: Result) => number | undefined): string {
  const counts = results.flatMap((result) => count(result) ?? []);
  return unique([Math.min(...counts), Math.max(...counts)]).join(" to ");
}
