import { groupBy, unique } from "../../base/records.js";
import { RESAMPLES } from "../../evidence/resampler.js";
import type { Gate, Verdict } from "../../evidence/result.js";
import { GATE_NAMES, GATES } from "../../evidence/result.js";
import { isBeyondPaper, rulesOf, verdictsOf } from "../../readouts/parts.js";
import type { RunRecord } from "../../record/run-record.js";
import { givenAlpha } from "../../settings/settings.js";
import { SUBSTITUTE_MARK } from "../../suites/suite.js";
import { definitionOf } from "../../vectors/operations.js";
import { describeJudged, exact, layersOf, list, marksOf, quoted, stressorsOf } from "../wording.js";
import { describeGaps, nameResults } from "./gaps.js";

/** What one run did, in sentences that each stand alone. */
export function sentencesOf(record: RunRecord): string[] {
  const { files, preview } = record;
  const results = verdictsOf(record.results);
  const substitutes = files.filter(({ file }) => file.endsWith(SUBSTITUTE_MARK));
  const names = substitutes.map(({ file }) => file.slice(0, -SUBSTITUTE_MARK.length));
  return [
    ...describeInterventions(results),
    ...describeVectors(
      record,
      groupBy(results, ({ task, method }) => [task, method]).map(([first]) => first),
    ),
    ...groupBy(results, ({ readout }) => [readout]).flatMap((own) => [
      ...describeItems(record, own),
      ...describeGates(record, own),
    ]),
    results.some(({ intervals }) => intervals.apc)
      ? `Intervals are 95%, given the vector, layer and α: percentiles of ${RESAMPLES.toLocaleString("en")} resamples of the items (seed ${record.settings.seed}), studentised for VAR, or Tango's paired score interval for a change in a share.`
      : "The test items were too few for intervals.",
    ...(results.some(({ looks, capability }) => looks ?? capability?.looks)
      ? ["A borderline gate doubled its items, up to a cap, and the 5% error was shared among those looks."]
      : []),
    ...(preview
      ? [
          `The ${preview.steered.length} pairs of answers for ${quoted(preview.task)}, of up to ${preview.maxTokens} tokens, are only a preview: they are not part of any verdict.`,
        ]
      : []),
    ...(names.length > 0 ? [`Substitute data stood in for the publishers' files of ${list(names)}.`] : []),
    ...(results.flatMap(marksOf).includes("demonstration")
      ? ["Gate 2 rests on a small, model-written set, so it is a demonstration and not the FaithSteer-BENCH benchmark."]
      : []),
  ];
}

function describeItems({ settings, results: all }: RunRecord, results: Verdict[]): string[] {
  const { maxTokens, temperature } = settings;
  const answers = temperature ? `answers at temperature ${temperature}` : "greedy answers";
  const written = results.flatMap(({ task, items, scorer }) =>
    scorer
      ? `For ${quoted(task)}, we judged ${answers} of up to ${maxTokens} tokens to ${items.length} questions, scored by ${scorer.name}, ${scorer.anchors ? "rescaled so that the medians of the pairs' two sides are 0 and 1, " : ""}with broken answers scoring 0.`
      : [],
  );
  const deployed = settings.system ? [`Every row had the system prompt ${JSON.stringify(settings.system)}.`] : [];
  const history = results.flatMap(({ flags }) =>
    flags.flatMap(({ code, message }) => (code === "history" ? message.replace(/ For a runtime.*/, "") : [])),
  );
  if (written.length > 0) return unique([...written, ...deployed, ...history]);
  const tasks = unique(results.map(({ task }) => task));
  const isEveryTask = all.every(({ task }) => tasks.includes(task));
  return [
    `${isEveryTask ? "Each task" : `For ${list(tasks.map(quoted))}, a quiz`} had ${countOf(results, ({ items }) => items.length)} multiple-choice test items, scored by the next-token probabilities of the option labels, normalised over the options.`,
  ];
}

function describeInterventions(results: Verdict[]): string[] {
  const sentenceOf = (result: Verdict): string => {
    const { alpha, everywhere, keepNorm, layers, positions, operation, method } = result;
    if (alpha === null) return `The row ${method} is ${describeJudged(result)}.`;
    const blocks = everywhere ? "every decoder block" : layers ? "one or more decoder blocks" : "one decoder block";
    const where = positions === "all" ? "at all positions" : "from the last token of the generation prompt onwards";
    if (result.lowRank) {
      const formula = `α·(shift + up·${result.lowRank.relu ? "ReLU" : ""}(down·h + bias)), of rank ${result.lowRank.rank}`;
      return `The row ${method} added ${formula}, to the output h of ${layersOf(result).includes("–") ? "blocks" : "block"} ${layersOf(result)}, ${where}.`;
    }
    const what = operation
      ? `To ${operation}, ${definitionOf(result).formula} (u = v/‖v‖, p = h·u) replaced h,`
      : "Steering added α·v to";
    return `${what} the output of ${blocks}, ${where}${keepNorm ? ", and the result was scaled back to its former length" : ""}.`;
  };
  return unique([
    ...results.map(sentenceOf),
    ...results.flatMap(({ method, alpha, systemPrompt }) =>
      alpha !== null && systemPrompt !== undefined
        ? `The row ${method} also had the system prompt “${systemPrompt}”.`
        : [],
    ),
    ...results.flatMap(({ method, when }) =>
      when
        ? `The row ${method} acted only where a condition at block ${when.layer}, fitted on ${when.prompts} prompts from ${when.source}, fired.`
        : [],
    ),
    ...results.flatMap(({ task, reduces }) =>
      reduces ? `For ${quoted(task)}, the aim was to lower the behaviour, so the target was its absence.` : [],
    ),
    ...(results.some(isBeyondPaper)
      ? [
          "FaithSteer-BENCH defines its gates for an added vector that raises a behaviour on a quiz; their use beyond that is FaithSteer's.",
        ]
      : []),
  ]);
}

function describeVectors({ repeats, settings }: RunRecord, rows: Verdict[]): string[] {
  const results = rows.filter(({ alpha }) => alpha !== null);
  const sentences: string[] = [];
  const about = (applies: (result: Verdict) => unknown, say: (some: Verdict[]) => string): void => {
    const some = results.filter(applies);
    if (some.length === 0) return;
    const text = some.length === rows.length ? say(some) : `For ${nameResults(some, rows)}, ${say(some)}`;
    sentences.push(`${text.replace(/^[a-z]/, (first) => first.toUpperCase())}.`);
  };
  const wasSearched = ({ extraction }: Verdict): boolean => extraction?.layerSearch !== undefined;
  const wasCalibrated = ({ calibration, alpha, method }: Verdict): boolean =>
    calibration?.alpha === alpha && givenAlpha(settings, method) === undefined;

  about(
    ({ extraction, lowRank }) => extraction && lowRank,
    (some) =>
      `the edit was fitted by ridge regression to an instruction's effect on ${countOf(some, ({ extraction }) => extraction?.pairs)} answers`,
  );
  about(
    ({ extraction, lowRank }) => extraction && !lowRank,
    (some) =>
      `vectors were extracted from ${countOf(some, ({ extraction }) => extraction?.pairs)} contrastive pairs, at ${list(unique(some.map(({ extraction }) => `${extraction?.scale}`)))} scale`,
  );
  about(
    ({ extraction }) => !extraction,
    () => "vectors were made outside FaithSteer",
  );
  const isOwn = ({ extraction }: Verdict): boolean => extraction?.ownSearch === true;
  about(
    (result) => wasSearched(result) && !isOwn(result),
    () => "the layer was chosen with CAA's vector, whatever the method, by a search on a held-out calibration split",
  );
  about(
    (result) => wasSearched(result) && isOwn(result),
    () => "the layer was chosen with each method's own vector, by a search on a held-out calibration split",
  );
  about(
    (result) => !wasSearched(result) && !result.pickedFrom && !result.lowRank,
    () => "the layer was fixed in advance",
  );
  const itemsOf = (some: Verdict[]): string => countOf(some, ({ calibration }) => calibration?.items);
  about(
    (result) => wasCalibrated(result) && result.calibration?.readout === "choice",
    (some) =>
      `α was chosen from a grid by APC on ${itemsOf(some)} calibration items${settings.pool ? ", pooled over the tasks" : ""}`,
  );
  about(
    (result) => wasCalibrated(result) && result.calibration?.readout === "answer",
    (some) => `α was chosen from a grid by the mean score of the answers to ${itemsOf(some)} calibration questions`,
  );
  about(
    (result) => !wasCalibrated(result) && !result.pickedFrom,
    () => "α was fixed in advance",
  );
  about(
    ({ pickedFrom }) => pickedFrom,
    (some) =>
      `the setting was selected from ${countOf(some, ({ pickedFrom }) => pickedFrom)} that were explored, on calibration items and on capability items that Gate 2 did not use`,
  );
  if (repeats.length > 0) sentences.push(`Extraction was done with ${settings.seeds} seeds; verdicts are the first's.`);
  return sentences;
}

function describeGates({ stressorVersion }: RunRecord, results: Verdict[]): string[] {
  const benchmarks = (results[0].capability?.benchmarks ?? []).map(
    ({ name, parts }) => `${name} (${parts.flatMap(({ rows }) => rows).length} items)`,
  );
  const stressors = stressorsOf(results);
  const own = unique(results.flatMap(({ customStressors }) => customStressors)).filter((name) => name !== "clean");
  const wording = `FaithSteer's stressor wording, version ${stressorVersion}${own.length > 0 ? `, but our own for ${list(own)}` : ""}`;
  const where: Record<string, string> = {
    deltaAccCap: ` on ${list(benchmarks)}`,
    deltaSolved: ` on ${results[0].checks?.tasks.length} tasks that a program checks`,
    retention: ` under ${list(stressors)} (${wording})`,
  };
  const nameOf = (gate: Gate): string => GATE_NAMES[gate] + rulesOf(results[0]).names.suffix;
  const gates = GATES.map((gate) => {
    const required = results
      .flatMap(({ criteria }) => criteria.filter((finding) => finding.gate === gate))
      .map(
        ({ name, metric, bound, isCeiling }) =>
          `${name} ${isCeiling ? "≤" : "≥"} ${exact(bound)}${where[metric] ?? ""}`,
      );
    return `${nameOf(gate)} ${required.length > 0 ? `required ${list(unique(required))}` : "was not measured"}.`;
  });
  return [
    ...gates,
    ...(stressors.length > 0 ? describeGaps(nameOf("robustness"), results) : []),
    results.some(({ customProtocol }) => customProtocol) &&
      "This is a custom protocol: its thresholds or prompts are not the standard ones.",
  ].filter((sentence) => sentence !== false);
}

function countOf(results: Verdict[], count: (result: Verdict) => number | undefined): string {
  const counts = results.flatMap((result) => count(result) ?? []);
  return unique([Math.min(...counts), Math.max(...counts)]).join(" to ");
}
