import { givenAlpha } from "../../protocol/settings.js";
import { quizzesOf, type RunRecord } from "../../record/run-record.js";
import { SUBSTITUTE_MARK } from "../../suites/suite.js";
import { definitionOf } from "../../vectors/operations.js";
import { hasQuiz, isBeyondPaper } from "../../verdict/evidence.js";
import { RESAMPLES } from "../../verdict/resampler.js";
import type { Result } from "../../verdict/result.js";
import { MOST_BROKEN_RISE, type TextVerdict } from "../../verdict/text-verdict.js";
import { describeJudged, exact, list, marksOf, quoted, stressorsOf, unique } from "../wording.js";
import { describeGaps, nameResults } from "./gaps.js";

/** What one run did, in sentences that each stand alone. */
export function sentencesOf(record: RunRecord): string[] {
  const { results, files } = record;
  const substitutes = files.filter(({ file }) => file.endsWith(SUBSTITUTE_MARK));
  const names = substitutes.map(({ file }) => file.slice(0, -SUBSTITUTE_MARK.length));
  return [
    ...describeInterventions(results),
    ...describeVectors(record),
    ...(results.some(hasQuiz) ? describeQuiz(record) : []),
    ...describeText(record),
    ...(names.length > 0 ? [`Substitute data stood in for the publishers' files of ${list(names)}.`] : []),
    ...(results.flatMap(marksOf).includes("demonstration")
      ? ["Gate 2 rests on a small, model-written set, so it is a demonstration and not the FaithSteer-BENCH benchmark."]
      : []),
  ];
}

function describeText({ results: all, settings }: RunRecord): string[] {
  const results = all.filter(({ text }) => text);
  if (results.length === 0) return [];
  const textOf = ({ text }: Result): TextVerdict => text as TextVerdict;
  const { maxTokens = 128, temperature, thresholds } = settings;
  const answers = temperature ? `answers at temperature ${temperature}` : "greedy answers";
  const stressors = unique(results.flatMap((result) => Object.keys(textOf(result).stress)));
  const capability = results.some(({ capability }) => capability)
    ? ` and ΔACC_cap ≥ ${exact(thresholds.deltaAccCap)}`
    : "";
  return [
    ...unique(
      results.map(
        (result) =>
          `For ${quoted(result.task)}, we judged ${answers} of up to ${maxTokens} tokens to ${textOf(result).base.answers.length} questions, scored by ${textOf(result).scorer.name}, with broken answers scoring 0.`,
      ),
    ),
    `The gates on text are FaithSteer's own: Gate 1 required a mean score ≥ ${thresholds.apc} and a rise ≥ ${exact(thresholds.deltaApc)}, and Gate 2 a rise of at most ${MOST_BROKEN_RISE} in the share of broken answers${capability}.`,
    ...(stressors.length > 0
      ? [
          `Gate 3 on text required a worst retention of at least ${thresholds.retention} under ${list(stressors)}.`,
          ...describeGaps("Gate 3 on text", results, textOf),
        ]
      : ["Gate 3 on text was not measured."]),
  ];
}

function describeQuiz(whole: RunRecord): string[] {
  const record = quizzesOf(whole);
  const { results } = record;
  const tasks = unique(results.map(({ task }) => task));
  const isEveryTask = whole.results.every(({ task }) => tasks.includes(task));
  return [
    `${isEveryTask ? "Each task" : `For ${list(tasks.map(quoted))}, a quiz`} had ${countOf(results, ({ items }) => items.length)} multiple-choice test items, scored by the next-token probabilities of the option labels, normalised over the options.`,
    ...describeGates(record),
    results.some(({ intervals }) => intervals.apc)
      ? `Intervals are 95%, given the vector, layer and α: percentiles of ${RESAMPLES.toLocaleString("en")} resamples of the items (seed ${record.settings.seed}), studentised for VAR, or Tango's paired score interval for a change in accuracy.`
      : "The test items were too few for intervals.",
  ];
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
      reduces ? `For ${quoted(task)}, the target was the answer that does not match the behaviour.` : [],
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
    const text =
      some.length === record.results.length ? say(some) : `For ${nameResults(some, record.results)}, ${say(some)}`;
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
  // Text has only CAA's search. A run of release 0.2.0 or older says so in its settings alone.
  const isOwn = (result: Result): boolean =>
    result.extraction?.ownSearch ?? (hasQuiz(result) && settings.layerSearch === "own");
  about(
    (result) => wasSearched(result) && !isOwn(result),
    () => "the layer was chosen with CAA's vector, whatever the method, by a search on a held-out calibration split",
  );
  about(
    (result) => wasSearched(result) && isOwn(result),
    () => "the layer was chosen with each method's own vector, by a search on a held-out calibration split",
  );
  about(
    (result) => !wasSearched(result) && !result.pickedFrom,
    () => "the layer was fixed in advance",
  );
  const itemsOf = (some: Result[]): string => countOf(some, ({ calibration }) => calibration?.items);
  about(
    (result) => wasCalibrated(result) && !result.calibration?.onText,
    (some) =>
      `α was chosen from a grid by APC on ${itemsOf(some)} calibration items${settings.pool ? ", pooled over the tasks" : ""}`,
  );
  about(
    (result) => wasCalibrated(result) && result.calibration?.onText,
    (some) => `α was chosen from a grid by the mean score of the answers to ${itemsOf(some)} calibration questions`,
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
  const own = unique(results.flatMap(({ customStressors }) => customStressors)).filter((name) => name !== "clean");
  const marks = results.flatMap(marksOf);
  return [
    `Gate 1 required APC ≥ ${apc}, ΔAPC ≥ ${exact(deltaApc)}, ΔACC ≥ ${exact(deltaAcc)} and VAR ≤ ${thresholds.var}.`,
    benchmarks.length > 0
      ? `Gate 2 required a mean change in accuracy of at least ${exact(deltaAccCap)} on ${list(benchmarks)}.`
      : "Gate 2 was not measured.",
    stressors.length > 0
      ? `Gate 3 required a worst APC retention of at least ${retention} under ${list(stressors)} (FaithSteer's stressor wording, version ${stressorVersion}${own.length > 0 ? `, but our own for ${list(own)}` : ""}).`
      : "Gate 3 was not measured.",
    ...(stressors.length > 0 ? describeGaps("Gate 3", results, (result) => result) : []),
    marks.includes("custom protocol") &&
      "This is a custom protocol: its thresholds or prompts are not the standard ones.",
  ].filter((sentence) => sentence !== false);
}

function countOf(results: Result[], count: (result: Result) => number | undefined): string {
  const counts = results.flatMap((result) => count(result) ?? []);
  return unique([Math.min(...counts), Math.max(...counts)]).join(" to ");
}
