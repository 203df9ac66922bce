import { dirname } from "node:path";
import { PAPER_STRESSORS, type Result, type RunRecord, type Standing } from "../../client/entry/report.js";
import { movePath } from "../config/paths.js";
import { shellWord } from "../flag-values.js";

type Config = { path: string; values: Record<string, unknown> };

/** A finished run, and the way to repeat it. */
export interface Rerun {
  record: RunRecord;
  /** Its settings file, and what that holds. */
  config?: Config;
  /** The path of the vector that a result is about. */
  vectorOf(result: Result): string | undefined;
}

type Step = [command: string, ...flags: string[]];

// It halves an interval.
const MORE_ITEMS = 4;
const OWN_DATA = ["data", "test", "trait", "vector", "questions"];

/** The commands to try next, each with the candidates that it is for. */
export function nextSteps(rerun: Rerun, standings: Standing[]): [string, Standing[]][] {
  const byStep = new Map<string, [Step, Standing[]]>();
  for (const standing of standings) {
    const step = stepFor(rerun, standing);
    if (step) byStep.set(`${step}`, [step, [...(byStep.get(`${step}`)?.[1] ?? []), standing]]);
  }
  // npm runs a clone's commands, which are not on the path.
  const program = process.env.npm_execpath ? "npx faithsteer" : "faithsteer";
  return [...byStep.values()].map(([step, own]) => {
    const words = [...step, ...(step[0] === "explore" ? methodsFlag(rerun, own) : [])];
    return [`${program} ${words.map(shellWord).join(" ")}`, own];
  });
}

function stepFor(rerun: Rerun, standing: Standing): Step | undefined {
  const { record, config } = rerun;
  const { result, reason, isText } = standing;
  const vector = rerun.vectorOf(result);
  // A settings file's paths start from its own folder, and a command's from here.
  const model = config?.values.model
    ? movePath("model", `${config.values.model}`, dirname(config.path), ".")
    : undefined;
  const withVector = vector && ["--model", model ?? record.model.model, "--vector", vector];
  if (reason.code === "pass") return withVector ? ["serve", ...withVector, "--http-port", "8000"] : undefined;
  if (!config) return undefined;
  const { path, values } = config;
  // The first run shows a trait that its settings do not name.
  if (isText && !OWN_DATA.some((name) => name in values))
    return ["run", ...(model ? ["--model", model] : []), "--trait", result.reduces ?? result.task];
  const flags = mendingFlags(record, config, standing);
  if (flags) return [record.explorations ? "explore" : "run", "--config", path, ...flags];
  if (reason.code === "incomplete" && !isText && result.unmeasured.language) {
    const { data, test } = record.tasks.find(({ name }) => name === (result.reduces ?? result.task)) ?? {};
    const items = values.suite === "paper" ? ["--suite", "paper"] : ["--data", `${test ?? data}`];
    return ["translate", ...items, "--endpoint", "URL", "--translator", "MODEL"];
  }
  if (!withVector || ["scorer", "incomplete", "doubt"].includes(reason.code)) return undefined;
  if (!isText && !result.pickedFrom) return ["explore", "--config", path];
  if (!isText) return result.positions === "all" ? undefined : ["explore", "--config", path, "--positions", "all"];
  const alphas = [0.5, 1, 1.5].map((share) => Number((share * (result.alpha as number)).toPrecision(3)));
  const question = `${result.text?.steered.answers[0].question}`;
  const prompt = /^.{1,60}$/.test(question) ? question : "QUESTION";
  return ["generate", ...withVector, `--alpha=${[...new Set(alphas)]}`, "--prompt", prompt];
}

/** The flags with which the same run would get past the reason. */
function mendingFlags({ settings, warnings }: RunRecord, config: Config, standing: Standing): string[] | undefined {
  const { path, values: given } = config;
  const { result, reason, isText } = standing;
  const { capability, available, items } = result;
  switch (reason.code) {
    case "scorer":
      return given.rule ? ["--rule", "PATTERN"] : (given.length ?? given.scores) ? undefined : ["--judge", "MODEL"];
    case "lowers-behaviour":
      return ["--reduce"];
    case "all-wrecked":
      return result.positions === "all" ? ["--positions", "response"] : undefined;
    case "one-letter":
      return !given.vector && warnings.some((text) => text.endsWith("Use --balance.")) ? ["--balance"] : undefined;
    case "prompt-does-as-well": {
      const prompted = isText ? result.text?.prompted : result.controls?.prompted;
      return prompted && !settings.systemPrompt ? ["--system-prompt", prompted.instruction] : undefined;
    }
    case "incomplete":
    case "doubt":
      if (reason.gate === "utility" && (!capability || capability.benchmarks[0].demonstration))
        return ["--capability", "paper"];
      if (reason.code === "incomplete") {
        if (PAPER_STRESSORS.every((name) => settings.stressors.includes(name))) return undefined;
        // Answers are dear, and new ones can move α. Adding stressors in place loses no result.
        return ["--stressors", `${PAPER_STRESSORS}`, ...(isText ? ["--out", dirname(path)] : [])];
      }
      if (settings.limit !== undefined) return ["--limit", `${MORE_ITEMS * settings.limit}`];
      if (reason.gate === "utility") return ["--capability-size", `${MORE_ITEMS * settings.capabilitySize}`];
      return available && available.test > items.length ? ["--test-size", `${available.test}`] : undefined;
    default:
      return undefined;
  }
}

/** `explore` takes CAA alone, unless it is told. */
function methodsFlag({ record, config }: Rerun, standings: Standing[]): string[] {
  const methods = record.settings.methods.filter((name) =>
    standings.some(({ result: { method, operation } }) => [name, `${name}-${operation}`].includes(method)),
  );
  const usual = `${config?.values.methods ?? "caa"}`;
  return config?.values.vector || methods.length === 0 || `${methods}` === usual ? [] : ["--methods", `${methods}`];
}
