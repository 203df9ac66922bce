import { join } from "node:path";
import { FaithSteerError } from "../base/errors.js";
import { isSameFile } from "../base/paths.js";
import type { ConnectionOptions } from "../connection/options.js";
import type { JudgeEndpoint } from "../readouts/answer/judge.js";
import { endpointJudge, judgeScorer, servedJudge } from "../readouts/answer/judge.js";
import { outsideScorer } from "../readouts/answer/outside-scores.js";
import type { ScoreFunction, TextScorer } from "../readouts/answer/scorers.js";
import { functionScorer, lengthScorer, patternScorer } from "../readouts/answer/scorers.js";
import type { Lab } from "../readouts/readout.js";
import type { Model, Runner } from "../scoring/runner.js";
import type { Settings } from "../settings/settings.js";
import type { RunFolder } from "./run-folder.js";
import { WAITING_FILE } from "./run-folder.js";

/** How text is scored, if not by `settings.rule` or `settings.length`. Default: the unsteered model judges. */
export interface ScorerOptions {
  /** Your own function, or the name of a file of outside scores. */
  scorer?: ScoreFunction | string;
  judge?: ConnectionOptions | JudgeEndpoint;
}

export function requireOneScorer({ scorer, judge }: ScorerOptions, { rule, length }: Settings): void {
  const given = Object.entries({ rule, length, scorer, judge }).flatMap(([name, value]) =>
    value === undefined ? [] : name,
  );
  if (given.length > 1) throw new FaithSteerError(`Text takes 1 scorer, got ${given.join(" and ")}.`);
}

/** A dry run has no `folder`, and asks nobody outside for a score. */
export function chooseScorer(
  { scorer, judge }: ScorerOptions,
  { rule, length }: Settings,
  { model, judge: served = model, runner, folder }: { model: Model; judge?: Model; runner: Runner; folder?: RunFolder },
): Lab["scorerFor"] {
  const isEndpoint = judge !== undefined && "endpoint" in judge;
  const own = (): TextScorer | undefined => {
    if (rule !== undefined) return patternScorer(rule);
    if (length !== undefined) return lengthScorer(length);
    if (scorer === undefined) return undefined;
    if (!folder) return functionScorer(() => 0);
    if (typeof scorer !== "string") return functionScorer(scorer);
    const waiting = join(folder.path, WAITING_FILE);
    if (isSameFile(waiting, scorer))
      throw new FaithSteerError(`${waiting}: is replaced in each round, so keep the scores in another file.`);
    return outsideScorer(scorer, waiting, () => runner.idle());
  };
  const chosen = own();
  const judging = !isEndpoint
    ? servedJudge(served)
    : folder
      ? endpointJudge(judge, folder.log, runner.signal)
      : { name: "", ask: async () => 0 };
  const isSelf = !isEndpoint && served.info.fingerprint === model.info.fingerprint;
  return (question, task) => {
    if (chosen) return chosen;
    if (question !== undefined) return judgeScorer(judging, question, isSelf);
    throw new FaithSteerError(`${task}: the judge needs to know what to look for. Give --trait, --ask or --rule.`);
  };
}
