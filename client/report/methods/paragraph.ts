import { groupBy, unique } from "../../base/records.js";
import type { RunRecord } from "../../record/run-record.js";
import { list, quoted } from "../wording.js";
import { sentencesOf } from "./sentences.js";

interface Run {
  name: string;
  record: RunRecord;
}

/** One paragraph for a paper, which says only what the records show was done, and says once what all runs share. */
export function methodsParagraph(runs: Run[]): string {
  const said = runs.map(({ record }) => sentencesOf(record));
  const runsOf = (sentence: string): Run[] => runs.filter((_, index) => said[index].includes(sentence));
  const parts = groupBy(unique(said.flat()), (sentence) => runsOf(sentence).map(({ name }) => name))
    .map((sentences) => ({ sentences, own: runsOf(sentences[0]) }))
    .sort((a, b) => b.own.length - a.own.length)
    .map(({ sentences, own }) => (own.length < runs.length ? `In ${nameRuns(own)}: ` : "") + sentences.join(" "));
  return [opening(runs), ...parts].join(" ");
}

function opening(runs: Run[]): string {
  const all = (some: Run[], field: "task" | "method"): string =>
    list(unique(some.flatMap(({ record }) => record.results.map((result) => quoted(result[field])))));
  const subjectOf = (run: Run): string =>
    `${run.record.model.model} (${run.record.model.precision}), for ${all([run], "task")}`;
  const clauses = groupBy(runs, (run) => [subjectOf(run)]).map(
    (own) => `${all(own, "method")} on ${subjectOf(own[0])}${runs.length > 1 ? ` (${nameRuns(own)})` : ""}`,
  );
  const releases = list(unique(runs.flatMap(({ record }) => record.release ?? [])));
  return `We used ${`FaithSteer ${releases}`.trim()} to evaluate ${clauses.join("; ")}.`;
}

function nameRuns(runs: Run[]): string {
  return `${runs.length > 1 ? "runs" : "run"} ${list(runs.map(({ name }) => name))}`;
}
