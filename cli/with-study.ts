import { join } from "node:path";
import { FaithSteerError } from "../client/entry/base.js";
import type { Endpoint } from "../client/entry/endpoint.js";
import { keyFromEnvironment, openEndpoint } from "../client/entry/endpoint.js";
import type { JudgeEndpoint } from "../client/entry/model.js";
import { describePlan, planToJson } from "../client/entry/report.js";
import { type DesignOptions, defaultFolder, designStudy, plan, type Scope, Study } from "../client/entry/study.js";
import { starterPreview } from "../client/entry/suites.js";
import { invocationOf } from "./config/write-config.js";
import type { RunFlags } from "./flags.js";
import { otherModelFlags, type ReachedModel, reachModel } from "./reach-model.js";
import { requireRecordedModel, servedModel, standInForLostServer } from "./recorded-model.js";
import { loadFiles, settingsFrom } from "./study-inputs.js";
import { type Output, print } from "./terminal/print.js";
import { Reporter } from "./terminal/reporter.js";
import { withTranslations } from "./translate-for-run.js";
import { loadMethodFolders } from "./vector-inputs.js";

/** Reads the inputs, starts a server unless one is given, does the work or shows its plan, and cleans up. */
export async function withStudy(flags: RunFlags, scope: Scope, work: (study: Study) => Promise<Output>): Promise<void> {
  const reporter = new Reporter(flags.verbose);
  let server: ReachedModel | undefined;
  const others: ReachedModel[] = [];
  let study: Study | undefined;
  const sayWhatIsKept = (): void => {
    if (study?.progress.done)
      reporter.say(`The scores so far are in ${study.out}. The same command goes on from there.`);
  };
  // The embedded server follows this process out, and every score so far is already in the log.
  process.once("SIGINT", () => {
    sayWhatIsKept();
    reporter.close();
    process.exit(130);
  });

  try {
    const endpoint = judgeEndpoint(flags);
    const inputs = await readInputs(flags, scope, reporter);
    server = await reachModel(await standInForLostServer(flags, reporter), reporter);
    const served = await servedModel(server.connect);
    requireRecordedModel(flags, served);
    const reachOther = async (model?: string): Promise<ReachedModel | undefined> => {
      if (model !== undefined) others.push(await reachModel(otherModelFlags(flags, model), reporter));
      return model === undefined ? model : others.at(-1);
    };
    const outsider = await outsideModel(flags);
    const other = outsider ? undefined : await reachOther(flags.versus);
    const judge = endpoint ?? (await reachOther(flags.judge))?.connect;
    const versus = other
      ? (await servedModel(other.connect)).fingerprint
      : outsider && `${outsider.url} ${outsider.model}`;
    const out =
      flags.out ??
      defaultFolder(
        flags.suite ?? inputs.tasks[0].name,
        served,
        inputs,
        scope,
        versus,
        flags.judge,
        flags["judge-model"],
        flags.scores,
      );
    const invocation = invocationOf(flags, out, served);
    study = await Study.open({
      ...inputs,
      ...server.connect,
      versus: other?.connect,
      outsider,
      judge,
      scorer: flags.scores,
      out,
      invocation,
      onEvent: reporter.onEvent,
      onTokenized: reporter.onTokenized,
    });
    reporter.say(`Model: ${served.model} in ${served.precision}, on ${served.device}`);

    const phases = flags["dry-run"] ? await plan(study, scope) : undefined;
    for (const name of invocation.keeps && !phases ? Object.keys(invocation.files) : []) {
      reporter.say(`${flags.config} is an input, so it stays. These settings go to ${join(out, name)}.`);
    }
    const output = phases ? { json: planToJson(study, phases), text: describePlan(study, phases) } : await work(study);
    reporter.close();
    if (!phases) reporter.say(`Decoded ${study.progress.done.toLocaleString("en")} tokens. The run is in ${study.out}`);
    print(output, flags);
  } catch (error) {
    sayWhatIsKept();
    throw error;
  } finally {
    reporter.close();
    study?.close();
    await Promise.all([server, ...others].map((one) => one?.stop()));
  }
}

function outsideModel({ versus: url, "versus-model": model }: RunFlags): Promise<Endpoint> | undefined {
  const keyVariable = "FAITHSTEER_VERSUS_KEY";
  if (url?.includes("://"))
    return openEndpoint({ url, model, apiKey: keyFromEnvironment(url, keyVariable), setting: "--versus", keyVariable });
}

function judgeEndpoint({ judge, "judge-model": model }: RunFlags): JudgeEndpoint | undefined {
  if (!judge?.includes("://")) return undefined;
  if (model === undefined) throw new FaithSteerError("--judge: with a URL, give --judge-model too");
  return { endpoint: judge, model, key: keyFromEnvironment(judge, "FAITHSTEER_JUDGE_KEY") };
}

async function readInputs(flags: RunFlags, scope: Scope, reporter: Reporter): Promise<DesignOptions> {
  const { vectors, until } = scope;
  const settings = settingsFrom(flags, vectors);
  const scorers = (["judge", "rule", "length", "scores"] as const).filter((name) => flags[name] !== undefined);
  if (scorers.length > 1) throw new FaithSteerError(`--${scorers.join(" and --")}: text takes 1 scorer`);
  // Few-shot's draws are made at extraction. No other stressor matters before evaluation.
  if (until !== "evaluate") settings.stressors = ["few-shot"];
  const given = {
    settings,
    methods: await loadMethodFolders(flags),
    ...(await loadFiles(flags, scope, (text) => reporter.say(text))),
    preview: flags.isFirstRun ? await starterPreview() : undefined,
  };
  const inputs = until === "evaluate" ? await withTranslations(given, flags, reporter) : given;
  // Bad input is refused, and warnings are shown, before the wait for a model.
  for (const message of designStudy(inputs).warnings) reporter.onEvent({ kind: "warning", message });
  return inputs;
}
