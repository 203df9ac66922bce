import { join } from "node:path";
import { FaithSteerError } from "../client/entry/base.js";
import type { Chat } from "../client/entry/endpoint.js";
import { servedChat } from "../client/entry/endpoint.js";
import { Connection, methodName } from "../client/entry/model.js";
import type { DesignOptions } from "../client/entry/study.js";
import { designStudy, itemsToTranslate } from "../client/entry/study.js";
import { applyTranslations, DEFAULT_TRANSLATOR, dataCacheFolder, translateMissing } from "../client/entry/suites.js";
import { StartupError } from "../server/startup-error.js";
import type { RunFlags } from "./flags.js";
import { DEFAULT_MODEL } from "./model-flags.js";
import { otherModelFlags, reachModel } from "./reach-model.js";
import { servedModel } from "./recorded-model.js";
import type { Reporter } from "./terminal/reporter.js";

// The second stands in where the first is the model under test, or cannot be had.
const TRANSLATORS = [DEFAULT_TRANSLATOR, "HuggingFaceTB/SmolLM3-3B"];

// Each step gives a translation one token, so a batch needs many of them.
const AT_ONCE = 16;

/** Gives the test items that lack Chinese a translation: from the cache, or else from a local model, once. */
export async function withTranslations(
  inputs: DesignOptions,
  flags: RunFlags,
  reporter: Reporter,
): Promise<DesignOptions> {
  const missing = itemsToTranslate(designStudy(inputs));
  if (flags.translator === "none" || missing.flat().length === 0) return inputs;
  const underTest = flags.server
    ? (await servedModel((await reachModel(flags, reporter)).connect)).model
    : (flags.model ?? DEFAULT_MODEL);
  const isUnderTest = (model: string): boolean =>
    model.split("@")[0].toLowerCase() === underTest.split("@")[0].toLowerCase();
  const requireOther = (model: string): void => {
    if (isUnderTest(model)) throw new FaithSteerError(`--translator: must not be the model under test, got ${model}`);
  };
  if (flags.translator) requireOther(flags.translator);

  const stops: (() => unknown)[] = [];
  const open = async ([name, ...others]: string[]): Promise<{ model: string; chat: Chat }> => {
    if (flags["dry-run"]) throw new FaithSteerError(`The run will first translate them with ${name}.`);
    const size = flags.translator ? "" : " Unless it is in the cache, that is a download of 6 to 8 GB.";
    reporter.say(
      `Some test items have no Chinese version, so ${name} translates them once.${size} To skip this, give --translator none.`,
    );
    try {
      const server = await reachModel(otherModelFlags(flags, name), reporter);
      const connection = await Connection.open({ ...server.connect, parallel: AT_ONCE });
      stops.push(() => connection.close(), server.stop);
      requireOther(connection.info.model);
      return { model: connection.info.model, chat: servedChat(connection) };
    } catch (error) {
      if (others.length === 0) throw error;
      reporter.say(`${name} cannot be loaded: ${(error as Error).message}`);
      return open(others);
    }
  };
  const sideFile = join(
    dataCacheFolder(),
    `translations${flags.translator ? `.${methodName(flags.translator).replace(/\W+/g, "-")}` : ""}.jsonl`,
  );
  const tasks = [...inputs.tasks];
  try {
    const openTranslator = (): ReturnType<typeof open> =>
      open(flags.translator ? [flags.translator] : TRANSLATORS.filter((name) => !isUnderTest(name)));
    // All the tasks go together, so that the steps stay full.
    const { failures, provenanceOf } = await translateMissing(missing.flat(), {
      ...{ openTranslator, sideFile, concurrency: AT_ONCE },
      onProgress: (done, total) => reporter.onEvent({ kind: "progress", phase: "translations", done, total }),
    });
    for (const { name, reason } of failures) reporter.say(`${name} could not be translated: ${reason}`);
    for (const [index, translations] of missing.map(provenanceOf).entries())
      if (translations) tasks[index] = { ...(await applyTranslations(tasks[index], sideFile)), translations };
  } catch (error) {
    // Without the default translator a run is still worth having, and it says that Gate 3 lacks this stressor.
    const isExpected = error instanceof FaithSteerError || error instanceof StartupError;
    if (!isExpected || (flags.translator && !flags["dry-run"])) throw error;
    reporter.say(`Some test items have no Chinese version. ${error.message}`);
  } finally {
    reporter.close();
    for (const stop of stops) await stop();
  }
  return { ...inputs, tasks };
}
