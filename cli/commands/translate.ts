import { Flags, type Interfaces } from "@oclif/core";
import { FaithSteerError, printable } from "../../client/entry/base.js";
import { isQuiz, onlyQuestions, readAnyData, readQuestions, readTogether } from "../../client/entry/data.js";
import { type Chat, keyFromEnvironment, openEndpoint, servedChat } from "../../client/entry/endpoint.js";
import { Connection } from "../../client/entry/model.js";
import { DEFAULT_TRANSLATOR, paperTasks, type Translatable, translateMissing } from "../../client/entry/suites.js";
import { BaseCommand } from "../base-command.js";
import { inGroup } from "../flag-values.js";
import { modelFlags } from "../model-flags.js";
import { reachModel } from "../reach-model.js";
import { mirrorFlag, readerFlags, readerOptions } from "../reader-flags.js";
import { Reporter } from "../terminal/reporter.js";

const KEY_VARIABLE = "FAITHSTEER_TRANSLATOR_KEY";

type TranslateFlags = Interfaces.InferredFlags<typeof Translate.flags>;

export default class Translate extends BaseCommand {
  static override summary = "Translate quiz items and open questions into Chinese, for the language stressor.";
  static override description =
    `The translator is a local model (by default ${DEFAULT_TRANSLATOR}, an 8 GB download), or a model behind an endpoint. ` +
    "It should not be the model under test. Run the command again to continue after a stop, or to retry the failures.";
  static override examples = [
    "<%= config.bin %> <%= command.id %> --data held-out.jsonl --model HuggingFaceTB/SmolLM3-3B",
    "<%= config.bin %> <%= command.id %> --suite paper --endpoint http://localhost:8000/v1 --translator MODEL",
  ];
  static override flags = {
    data: Flags.string({ summary: "A file to translate. May be repeated.", helpValue: "FILE", multiple: true }),
    questions: Flags.string({
      summary: "A file to translate as open questions, whatever else it holds.",
      helpValue: "FILE",
      multiple: true,
    }),
    suite: Flags.option({
      summary: "A suite to translate.",
      options: ["paper"] as const,
      exclusive: ["data", "questions"],
    })(),
    tasks: Flags.string({ summary: "The suite's behaviours.", multiple: true, delimiter: ",", dependsOn: ["suite"] }),
    all: Flags.boolean({
      summary: "Also translate the extraction data of tasks that have a test file.",
      dependsOn: ["suite"],
    }),
    out: Flags.string({
      summary: "The file to write the translations to, or add them to.",
      helpValue: "FILE",
      default: "translations.jsonl",
    }),
    concurrency: Flags.integer({ summary: "How many items are translated at a time.", default: 4, min: 1 }),
    mirror: mirrorFlag,
    ...readerFlags,
    json: Flags.boolean({ summary: "Print one JSON document." }),
    ...modelFlags,
    ...inGroup("ENDPOINT", {
      endpoint: Flags.string({
        summary: `The base of an OpenAI-compatible API, to use instead of a local model. Its key is in ${KEY_VARIABLE}.`,
        helpValue: "URL",
        exclusive: ["model", "server"],
      }),
      translator: Flags.string({
        summary: "The endpoint's model, if it has several.",
        helpValue: "NAME",
        dependsOn: ["endpoint"],
      }),
      retries: Flags.integer({
        summary: "How often to try again while the endpoint is busy or cannot be reached.",
        default: 8,
        min: 0,
      }),
    }),
  };

  private readonly reporter = new Reporter();
  private stopTranslator?: () => Promise<void>;

  async run(): Promise<void> {
    const { flags } = await this.parse(Translate);
    const sources = await this.readSources(flags);
    const { translated, kept, failures } = await translateMissing(sources, {
      openTranslator: () => this.openTranslator(flags),
      concurrency: flags.concurrency,
      sideFile: flags.out,
      onProgress: (done, total) => this.reporter.onEvent({ kind: "progress", phase: "translations", done, total }),
    }).finally(() => {
      this.reporter.close();
      return this.stopTranslator?.();
    });

    const lines = [
      `${flags.out}: ${translated} machine-translated, ${kept} done before, ${failures.length} failed.`,
      ...failures.map(({ name, reason }) => `  ${name}: ${reason}`),
    ];
    const json = { file: flags.out, kept, translated, failures };
    this.log(printable(flags.json ? JSON.stringify(json, null, 2) : lines.join("\n")));
    if (failures.length === 0) return;
    throw new FaithSteerError(
      `${failures.length} of ${sources.length} have no translation. Run this again with another translator, or add them to ${flags.out} yourself.`,
    );
  }

  private async openTranslator(flags: TranslateFlags): Promise<{ model: string; chat: Chat }> {
    const { endpoint: url, translator: model, retries } = flags;
    if (url !== undefined) {
      const apiKey = keyFromEnvironment(url, KEY_VARIABLE);
      return openEndpoint({ url, model, retries, apiKey, setting: "--endpoint", keyVariable: KEY_VARIABLE });
    }
    const server = await reachModel({ ...flags, model: flags.model ?? DEFAULT_TRANSLATOR }, this.reporter);
    this.stopTranslator = server.stop;
    const connection = await Connection.open({ ...server.connect, parallel: flags.parallel ?? flags.concurrency });
    this.stopTranslator = () => {
      connection.close();
      return server.stop();
    };
    return { model: connection.info.model, chat: servedChat(connection) };
  }

  private async readSources(flags: TranslateFlags): Promise<Translatable[]> {
    const { data = [], questions = [], suite } = flags;
    if (!suite && data.length + questions.length === 0) {
      throw new FaithSteerError("Say what to translate, with --data, --questions or --suite.");
    }
    const onNotice = (text: string): void => this.logToStderr(text);
    // Only test items are stressed. Without a test file, any item can become one.
    const files = suite
      ? (await paperTasks({ names: flags.tasks, mirror: flags.mirror, onNotice })).flatMap((task) =>
          flags.all ? [task.test, task.data] : [task.test ?? task.data],
        )
      : await readTogether(readerOptions(flags), (options) =>
          Promise.all([
            ...data.map((file) => readAnyData(file, options)),
            ...questions.map((file) => readQuestions(file, options)),
          ]),
        );
    return files.flatMap((read): Translatable[] => {
      if (!read) return [];
      const tested = isQuiz(read) ? (read.test ?? read) : read;
      for (const { row, reason } of tested.malformed) onNotice(`${tested.file}, row ${row} is skipped: ${reason}`);
      if (isQuiz(tested)) return tested.items;
      // Either side of a pair of prompts can become a test question.
      const others = tested.splits
        ? []
        : tested.pairs.flatMap(({ negative }) => (negative.answer ? [] : (negative.ask ?? [])));
      return [...onlyQuestions(tested).questions, ...others];
    });
  }
}
