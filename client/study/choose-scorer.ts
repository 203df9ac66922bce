import { join } from "node:path";
import { FaithSteerError } from "../base/errors.js";
import { isSameFile } from "../base/paths.js";
import type { ConnectionOptions } from "../connection/options.js";
import type { Context } from "../protocol/context.js";
import type { Settings } from "../protocol/settings.js";
import { endpointJudge, type JudgeEndpoint, judgeScorer, servedJudge } from "../readouts/text/judge.js";
import { outsideScorer } from "../readouts/text/outside-scores.js";
import { functionScorer, lengthScorer, patternScorer, type ScoreFunction } from "../readouts/text/scorers.js";
import type { Writer } from "../scoring/writer.js";
import { type RunFolder, WAITING_FILE } from "./run-folder.js";

/** How text is scored, if not by `settings.rule` or `settings.length`. Default: the unsteered model judges. */
export interface ScorerOptions {
  /** Your own function, or the name of a file of outside scores. */
  scorer?: ScoreFunction | string;
  judge?: ConnectionOptions | JudgeEndpoint;
}

export function chooseScorer(
  { scorer, judge }: ScorerOptions,
  { rule, length }: Settings,
  writers: { own: Writer; judge?: Writer },
  folder: () => RunFolder,
): Context["scorerFor"] {
  const given = Object.entries({ rule, length, scorer, judge }).flatMap(([name, value]) =>
    value === undefined ? [] : name,
  );
  if (given.length > 1) throw new FaithSteerError(`Text takes 1 scorer, got ${given.join(" and ")}.`);
  const waitingFile = (): string => {
    const file = join(folder().path, WAITING_FILE);
    if (isSameFile(file, scorer as string))
      throw new FaithSteerError(`${file}: is replaced in each round, so keep the scores in another file.`);
    return file;
  };
  const judging =
    judge && "endpoint" in judge
      ? endpointJudge(judge, () => folder().texts)
      : servedJudge(writers.judge ?? writers.own);
  const isSelf = !judge || writers.judge?.connection.info.fingerprint === writers.own.connection.info.fingerprint;
  return (question, task) => {
    if (rule !== undefined) return patternScorer(rule);
    if (length !== undefined) return lengthScorer(length);
    if (scorer !== undefined)
      return typeof scorer === "string" ? outsideScorer(scorer, waitingFile) : functionScorer(scorer);
    if (question !== undefined) return judgeScorer(judging, question, isSelf);
    throw new FaithSteerError(`${task}: the judge needs to know what to look for. Give --trait, --ask or --rule.`);
  };
}
