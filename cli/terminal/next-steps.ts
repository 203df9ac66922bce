import { dirname } from "node:path";
import type { Reason, Result, RunRecord, Verdict } from "../../client/entry/report.js";
import { decisive, isOpen, mainReason } from "../../client/entry/report.js";
import { formatOf, NO_ROOM, obstaclesOf } from "../../client/entry/study.js";
import { commandLine } from "../flag-values.js";

type Config = { path: string; values: Record<string, unknown> };

/** A finished run, and the way to repeat it. */
export interface Rerun {
  record: RunRecord;
  /** Its settings file, and what that holds. */
  config?: Config;
  /** The run folder, unless there is only its results file. */
  folder?: string;
  /** The path of the vector that a result is about. */
  vectorOf(result: Verdict): string | undefined;
}

type Step = [command: string, ...flags: string[]];

// It halves an interval.
const MORE_ITEMS = 4;

/** The command to try after a run's decision. */
export function nextStep(rerun: Rerun): string | undefined {
  const { results, decision } = rerun.record;
  const verdict = decisive(
    results.find(({ task, method }) => task === decision.task && method === decision.method) as Result,
  );
  const step = decision.advice === "use-prompt" ? undefined : stepFor(rerun, verdict);
  return step && commandLine([...step, ...(step[0] === "explore" ? methodsFlag(rerun, verdict) : [])]);
}

function stepFor(rerun: Rerun, result: Verdict): Step | undefined {
  const { record, config } = rerun;
  const reason = mainReason(result);
  const vector = rerun.vectorOf(result);
  const { advice } = record.decision;
  if (advice === "ship") return exportStep(rerun, result);
  if (!config) return undefined;
  const { path } = config;
  // A failure that is not clear needs more items, as a doubted pass does.
  const flags = flagsThatHelp(
    record,
    config,
    result,
    advice === "undecided" && reason.code === "fail" ? { ...reason, code: "doubt" } : reason,
  );
  if (flags) return [record.explorations ? "explore" : "run", "--config", path, ...flags];
  if (!vector || ["poor-scorer", "incomplete", "doubt", "leaked-items"].includes(reason.code)) return undefined;
  if (!result.pickedFrom) return ["explore", "--config", path];
  return result.positions === "all" ? undefined : ["explore", "--config", path, "--positions", "all"];
}

/** A row that cannot be baked as it was judged is exported as a hook. */
function exportStep({ record, folder }: Rerun, row: Verdict): Step | undefined {
  if (folder === undefined || (row.alpha === null && !row.combined)) return undefined;
  const formats = record.settings.for ? [formatOf(record.settings.for)] : (["gguf", "folder"] as const);
  const format = formats.find((one) => obstaclesOf(row, record.model, one).length === 0);
  const to = format === "gguf" ? "steered.gguf" : "steered";
  return ["export", format ? "model" : "hook", folder, ...rowWords(record, row), "--to", to];
}

/** The flags that name a row among the others of its run. */
export function rowWords(
  { results }: RunRecord,
  { reduces, task, method }: Pick<Result, "reduces" | "task" | "method">,
): string[] {
  const steering = results.filter(({ alpha, combined }) => alpha !== null || combined);
  return [
    ...(steering.some((one) => (one.reduces ?? one.task) !== (reduces ?? task)) ? ["--task", reduces ?? task] : []),
    ...(steering.some((one) => one.method !== method) ? ["--method", method] : []),
  ];
}

/** The flags with which the same run would get past the reason. */
function flagsThatHelp({ settings }: RunRecord, config: Config, result: Verdict, reason: Reason): string[] | undefined {
  const { path, values: given } = config;
  const { capability, available, items } = result;
  switch (reason.code) {
    case "poor-scorer":
      return given.rule ? ["--rule", "PATTERN"] : (given.length ?? given.scores) ? undefined : ["--judge", "MODEL"];
    case "lowers-behaviour":
      return ["--reduce"];
    case "all-wrecked":
      return result.positions === "all" && !settings.for ? ["--positions", "response"] : undefined;
    case "one-letter":
      return !given.vector && settings.balance === false ? ["--balance"] : undefined;
    case "prompt-does-as-well": {
      const prompted = result.controls?.prompted;
      return prompted && !settings.systemPrompt ? ["--system-prompt", prompted.instruction] : undefined;
    }
    case "incomplete":
    case "doubt":
      if (reason.gate === "utility" && (!capability || capability.benchmarks[0].demonstration))
        return ["--capability", "paper"];
      if (reason.code === "incomplete") {
        const skipped = Object.keys(result.unmeasured).filter((name) => !settings.stressors.includes(name));
        // The same folder reuses all that it has, and loses no result.
        const inPlace = ["--out", dirname(path)];
        if (Object.values(result.unmeasured).includes(NO_ROOM))
          return ["--budget", `${MORE_ITEMS * Number(given.budget)}`, ...inPlace];
        if (skipped.length > 0) return ["--stressors", `${[...settings.stressors, ...skipped]}`, ...inPlace];
        return /translation/.test(result.unmeasured.language) ? ["--translator", "MODEL", ...inPlace] : undefined;
      }
      if (settings.limit !== undefined) return ["--limit", `${MORE_ITEMS * settings.limit}`];
      if (result.criteria.some((one) => one.drawsFrom === "capability" && one.gate === reason.gate && isOpen(one)))
        return ["--capability-size", `${MORE_ITEMS * settings.capabilitySize}`];
      return available && available.test > items.length ? ["--test-size", `${available.test}`] : undefined;
    default:
      return undefined;
  }
}

/** Names the row's method, unless `explore` would try it anyway. */
function methodsFlag({ record, config }: Rerun, { method, operation }: Verdict): string[] {
  const own = record.settings.methods.find((name) => [name, `${name}-${operation}`].includes(method));
  const usual = [config?.values.methods ?? ["caa", "distil"]].flat();
  return own === undefined || config?.values.vector || usual.includes(own) ? [] : ["--methods", own];
}
