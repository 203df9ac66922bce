import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import {
  CONFIG_FILE,
  describeRun,
  judgedFile,
  REPORT_FILE,
  type RunRecord,
  summariseRun,
} from "../../client/entry/report.js";
import type { Rerun } from "./next-steps.js";
import { nextStep } from "./next-steps.js";
import type { Output } from "./print.js";

interface Options {
  json?: boolean;
  verbose?: boolean;
  /** Other thresholds than the run's, which its report does not show. */
  changedThresholds?: boolean;
}

/** What `run`, `evaluate`, `explore` and `verdict` print. A results file may have no `folder`. */
export function verdictOutput(record: RunRecord, folder: string | undefined, options: Options): Output {
  const { results, warnings } = record;

  const find = (name?: string): string | undefined =>
    folder !== undefined && name !== undefined && existsSync(join(folder, name)) ? join(folder, name) : undefined;
  const [path, report] = [CONFIG_FILE, REPORT_FILE].map(find);
  const rerun: Rerun = {
    record,
    folder,
    config: path === undefined ? path : { path, values: Object(parse(readFileSync(path, "utf8"))) },
    vectorOf: (result) => find(judgedFile(record, result)),
  };
  record.decision.next ??= nextStep(rerun);
  if (options.json) return { json: record, text: "", results };
  const warned =
    warnings.length > 0 ? `The run gave ${warnings.length} warning${warnings.length > 1 ? "s" : ""}. ` : "";
  const more = options.verbose ? "" : `${warned}--verbose has every figure and warning.`;
  const own = options.changedThresholds ? ", under the run's own thresholds" : "";
  const summary = summariseRun(record, {
    more,
    report: report && `Report${own}: ${report}`,
  });
  return {
    json: record,
    text: options.verbose ? `${describeRun(record)}\n\n${summary}` : summary,
    results,
  };
}
