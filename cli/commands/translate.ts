import { Flags, type Interfaces } from "@oclif/core";
import { SingleBar } from "cli-progress";
import { FaithSteerError, printable } from "../../client/entry/base.js";
import { type Dataset, readDataset } from "../../client/entry/data.js";
import { paperTasks, translateItems } from "../../client/entry/suites.js";
import { BaseCommand } from "../base-command.js";
import { mirrorFlag, readerFlags, readerOptions } from "../reader-flags.js";

export default class Translate extends BaseCommand {
  static override summary = "Machine-translate questions into Chinese, once, for the language stressor.";
  static override description =
    "It sends the questions to the endpoint that you name, with the key in OPENAI_API_KEY if that is set. " +
    "Run it again to go on after a stop, or to retry the failures.";
  static override examples = [
    "<%= config.bin %> <%= command.id %> --suite paper --endpoint http://localhost:8000/v1 --translator MODEL",
  ];
  static override flags = {
    endpoint: Flags.string({ summary: "The base of an OpenAI-compatible API.", helpValue: "URL", required: true }),
    translator: Flags.string({ summary: "The endpoint's model: not the one under test.", required: true }),
    data: Flags.string({
      summary: "Files to translate.",
      helpValue: "FILE",
      multiple: true,
      exactlyOne: ["data", "suite"],
    }),
    suite: Flags.option({ summary: "A suite to translate.", options: ["paper"] as const })(),
    tasks: Flags.string({ summary: "The suite's behaviours.", multiple: true, delimiter: ",", dependsOn: ["suite"] }),
    all: Flags.boolean({ summary: "Also the extraction data of tasks that have a test file.", dependsOn: ["suite"] }),
    out: Flags.string({
      summary: "The side file to write or add to.",
      helpValue: "FILE",
      default: "translations.jsonl",
    }),
    concurrency: Flags.integer({ summary: "Requests in flight.", default: 4, min: 1 }),
    retries: Flags.integer({
      summary: "Further tries while the endpoint is busy or out of reach.",
      default: 8,
      min: 0,
    }),
    mirror: mirrorFlag,
    ...readerFlags,
    json: Flags.boolean({ summary: "Print one JSON document." }),
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Translate);
    const datasets = await this.readDatasets(flags);
    for (const { file, malformed } of datasets) {
      for (const { row, reason } of malformed) this.logToStderr(`${file}, row ${row}: skipped: ${reason}`);
    }
    const items = datasets.flatMap((dataset) => dataset.items);
    const bar = new SingleBar({ format: "Translating {bar} {value}/{total}", clearOnComplete: true });
    const outcome = await translateItems(items, {
      endpoint: flags.endpoint,
      model: flags.translator,
      key: process.env.OPENAI_API_KEY?.trim(),
      retries: flags.retries,
      concurrency: flags.concurrency,
      sideFile: flags.out,
      onProgress: (done, total) => (done === 1 ? bar.start(total, done) : bar.update(done)),
    }).finally(() => bar.stop());

    const { translated, kept, failures } = outcome;
    const lines = [
      `${flags.out}: ${translated} machine-translated, ${kept} done before, ${failures.length} failed.`,
      ...failures.map(({ file, row, reason }) => `  ${file}, row ${row}: ${reason}`),
    ];
    this.log(printable(flags.json ? JSON.stringify({ file: flags.out, ...outcome }, null, 2) : lines.join("\n")));
    if (failures.length === 0) return;
    throw new FaithSteerError(
      `${failures.length} of ${items.length} items have no translation. Run this again, or with another --translator.`,
    );
  }

  private async readDatasets(flags: Interfaces.InferredFlags<typeof Translate.flags>): Promise<Dataset[]> {
    if (flags.data) return Promise.all(flags.data.map((file) => readDataset(file, file, readerOptions(flags))));
    const onNotice = (text: string): void => this.logToStderr(text);
    const tasks = await paperTasks({ names: flags.tasks, mirror: flags.mirror, onNotice });
    // Only test items are stressed. Without a test file, any item can become one.
    return tasks
      .flatMap(({ data, test }) => (flags.all ? [test, data] : [test ?? data]))
      .filter((set) => set !== undefined);
  }
}
