import { FaithSteerError } from "../../client/entry/base.js";
import { keyFromEnvironment, openEndpoint } from "../../client/entry/endpoint.js";
import { folderOf, type RunRecord, verdictsOf } from "../../client/entry/report.js";
import type { RowChoice, Survival } from "../../client/entry/ship.js";
import { askQuestions, askQuiz, chooseRow, describeSurvival, survivalOf } from "../../client/entry/ship.js";
import { withConfig } from "../config/read-config.js";
import { type RunFlags, runFlags } from "../flags.js";
import { failRequirement } from "../required-gates.js";
import { type Output, print } from "../terminal/print.js";
import { Reporter } from "../terminal/reporter.js";
import { loadVectors } from "../vector-inputs.js";
import { withStudy } from "../with-study.js";
import { configFileOf } from "./judged-model.js";

const KEY_VARIABLE = "FAITHSTEER_ENDPOINT_KEY";

/** What `verdict --endpoint` does. Only written answers need the run's model and data, to be scored. */
export async function checkDeployment(
  path: string,
  record: RunRecord,
  {
    endpoint: url,
    "endpoint-model": model,
    task,
    method,
    ...flags
  }: RunFlags & RowChoice & { endpoint: string; "endpoint-model"?: string },
): Promise<void> {
  const folder = folderOf(path);
  if (folder === undefined) throw new FaithSteerError(`${path}: give the run's folder, which has its test items.`);
  const result = chooseRow(record, { task, method });
  const [quiz, text] = ["choice", "answer"].map((name) => verdictsOf([result]).find(({ readout }) => readout === name));
  const apiKey = keyFromEnvironment(url, KEY_VARIABLE);
  const endpoint = await openEndpoint({ url, model, apiKey, setting: "--endpoint", keyVariable: KEY_VARIABLE });
  const checks: Survival[] = [];
  const output = (): Output => {
    for (const { outcome } of flags.require ? checks : [])
      if (outcome !== "survived") failRequirement(`the effect in the deployment is ${outcome}.`);
    return {
      json: { endpoint: endpoint.url, model: endpoint.model, checks },
      text: [...checks.toReversed().map(describeSurvival), `Asked ${endpoint.model} at ${endpoint.url}.`].join("\n\n"),
      results: [result],
    };
  };
  if (quiz) {
    const reporter = new Reporter();
    const onAnswered = (done: number, total: number): void =>
      reporter.onEvent({ kind: "progress", phase: "asking the deployment", done, total });
    const deployed = await askQuiz({ folder, record }, quiz, endpoint, onAnswered).finally(() => reporter.close());
    checks.push(survivalOf(record, quiz, deployed));
  }
  if (!text) return print(output(), flags);

  const config = configFileOf(folder);
  if (!config) throw new FaithSteerError(`${folder}: has no settings file, which says how its answers are scored.`);
  const own = { ...withConfig({ ...flags, config }, flags.typed ?? [], runFlags), out: folder, typed: [] };
  // The results are the last word on how the answers were scored.
  const { rule, length, ask } = record.settings;
  const again = { ...own, rule, length, ask, config: undefined, versus: undefined, require: flags.require };
  await withStudy(again, { vectors: await loadVectors(own), until: "extract" }, async (study) => {
    checks.push(survivalOf(record, text, await askQuestions(study, record, text, endpoint)));
    return output();
  });
}
