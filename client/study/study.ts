import { floatsToBytes } from "../../proto/float32.js";
import { sum } from "../base/numbers.js";
import { getOrAdd } from "../base/records.js";
import { Connection } from "../connection/connection.js";
import type { ConnectionOptions } from "../connection/options.js";
import type { ModelInfo } from "../connection/replica.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { Context } from "../protocol/context.js";
import type { Design, DesignOptions } from "../protocol/design.js";
import { designStudy, inputFiles } from "../protocol/design.js";
import type { StudyEvent } from "../protocol/events.js";
import { checksFor } from "../readouts/readouts-of.js";
import type { RunRecord } from "../record/run-record.js";
import type { Phase } from "../scoring/plan.js";
import { Plan } from "../scoring/plan.js";
import type { OnTokenized } from "../scoring/prompts.js";
import { Tokenizer } from "../scoring/prompts.js";
import type { Model, Outlet } from "../scoring/runner.js";
import { Runner } from "../scoring/runner.js";
import { Sender } from "../scoring/sender.js";
import { withPreset } from "./apply-preset.js";
import type { ScorerOptions } from "./choose-scorer.js";
import { chooseScorer, requireOneScorer } from "./choose-scorer.js";
import { logged } from "./logged-endpoint.js";
import { Progress } from "./progress.js";
import { RunFolder } from "./run-folder.js";

export interface StudyOptions extends DesignOptions, ConnectionOptions, ScorerOptions {
  /** The run folder. Scores that it already holds are not computed again. */
  out: string;
  /** Also judges another model, unsteered, against the first. */
  versus?: ConnectionOptions;
  /** @internal The same for a model behind an OpenAI-compatible endpoint, on text only. */
  outsider?: Endpoint;
  onEvent?: (event: StudyEvent) => void;
  /** @internal */
  invocation?: Invocation;
  /** @internal */
  onTokenized?: OnTokenized;
}

/** @internal What repeats a command. `keeps` names the folder's settings file, where that is the command's input. */
export interface Invocation {
  command: string;
  files: Record<string, string>;
  keeps?: string;
  /** The command to try after that record's decision. */
  nextFor(record: RunRecord): string | undefined;
}

/** @internal Some of the protocol's stages. They are done twice: as a dry run that counts them, and then for real. */
export type Work<T> = (context: Context) => Promise<T>;

// Each step gives an answer one token, so a batch needs many of them.
const CALLS_FOR_TEXT = 32;

/** Data, settings, a model and a run folder: what the steps work on. */
export class Study {
  /** @internal */
  readonly progress: Progress;
  /** @internal */
  readonly model: ModelInfo;
  private readonly tokenizers: (Tokenizer | undefined)[];
  private opened?: RunFolder;

  private constructor(
    /** @internal */
    public design: Design,
    private readonly connections: [own: Connection, versus?: Connection, judge?: Connection],
    /** @internal */
    readonly options: StudyOptions,
  ) {
    const [{ info }, versus] = connections;
    this.model = info;
    this.progress = new Progress(this.emit);
    this.tokenizers = connections.map((one) => one && new Tokenizer(one, options.onTokenized));
    for (const message of design.warnings) this.emit({ kind: "warning", message });
    for (const message of [...info.warnings, ...(versus?.info.warnings ?? [])]) this.warn(message);
    if (versus?.info.fingerprint === info.fingerprint) this.warn("The two models are the same.");
    else if (versus && versus.info.precision !== info.precision)
      this.warn(
        `The models' precisions differ (${info.precision} and ${versus.info.precision}), which is part of what is judged.`,
      );
  }

  /** Checks the settings, cuts the splits and connects. It decodes nothing. */
  static async open(given: StudyOptions): Promise<Study> {
    const needsChecks = given.checks === undefined && given.benchmarks?.length;
    const options = needsChecks ? { ...given, checks: await checksFor(given.tasks) } : given;
    const design = designStudy(options);
    requireOneScorer(options, design.settings);

    const warn = (message: string): void => options.onEvent?.({ kind: "warning", message });
    const calls = design.tasks.some(({ readouts }) => readouts.some(({ isSlow }) => isSlow))
      ? CALLS_FOR_TEXT
      : undefined;
    const judge = options.judge && "servers" in options.judge ? options.judge : undefined;
    const opened: (Connection | undefined)[] = [];
    try {
      for (const one of [options, options.versus, judge]) opened.push(one && (await Connection.open(one, warn, calls)));
      return new Study(design, opened as [Connection], options);
    } catch (error) {
      for (const connection of opened) connection?.close();
      throw error;
    }
  }

  close(): void {
    for (const connection of this.connections) connection?.close();
    this.opened?.close();
    this.opened = undefined;
  }

  /** The run folder. It is made and locked at first use, so that a dry run leaves none. */
  get out(): string {
    return this.folder.path;
  }

  /** @internal */
  get folder(): RunFolder {
    this.opened ??= new RunFolder(this.options.out, inputFiles(this.design), (message) =>
      this.emit({ kind: "warning", message }),
    );
    return this.opened;
  }

  /** @internal A paper's preset is for the vectors that a study extracts, so it applies from when it starts to. */
  applyPreset(): void {
    const options = withPreset(this.options, this.model.model);
    if (options !== this.options) this.design = { ...designStudy(options), warnings: this.design.warnings };
  }

  /** @internal Counts the work's passes and tokens. Every prompt is tokenised, so a bad one is found before any work. */
  async plan(work: Work<unknown>): Promise<Phase[]> {
    const plan = new Plan();
    await this.through(plan, work);
    return plan.phases;
  }

  /** @internal `onPlanned` is called once the dry run has found no fault. */
  async perform<T>(work: Work<T>, onPlanned?: (tokens: number) => void): Promise<T> {
    const phases = await this.plan(work);
    this.progress.expect(phases);
    onPlanned?.(sum(phases.map(({ tokens }) => tokens)));
    return this.through(new Sender(this.folder.log, this.progress), work);
  }

  private async through<T>(outlet: Outlet, work: Work<T>): Promise<T> {
    const { design, options } = this;
    const isDryRun = outlet instanceof Plan;
    const runner = new Runner(outlet);
    const [model, versus, judge] = this.tokenizers.map((one) => one && runner.modelOf(one)) as [Model, Model?, Model?];
    const done = new Map<string, Promise<unknown>>();
    const context: Context = {
      ...{ design, settings: design.settings, model, versus, isDryRun },
      scorerFor: chooseScorer(options, design.settings, {
        model,
        judge,
        runner,
        folder: isDryRun ? undefined : this.folder,
      }),
      phase: (subject, pass, seed) =>
        `${subject}: ${pass}${seed !== undefined && design.settings.seeds > 1 ? `, seed ${seed}` : ""}`,
      outsider: options.outsider && logged(options.outsider, isDryRun ? undefined : this.folder.log, this.warn),
      stored: async (key, work) => {
        if (isDryRun) return work();
        const { log } = this.folder;
        if (!log.has(key, "fitted")) log.add({ key }, [["fitted", floatsToBytes(await work())]]);
        return log.get(key, "fitted");
      },
      warn: this.warn,
      emit: isDryRun ? () => {} : this.emit,
      once: <Own>(key: string, shared: () => Promise<Own>) => getOrAdd(done, key, shared) as Promise<Own>,
    };
    try {
      return await work(context);
    } finally {
      await runner.close();
    }
  }

  private readonly emit = (event: StudyEvent): void => {
    if (event.kind === "more") this.progress.expectMore(event.tokens);
    this.options.onEvent?.(event);
  };

  /** @internal */
  readonly warn = (message: string): void => {
    if (this.design.warnings.includes(message)) return;
    this.design.warnings.push(message);
    this.emit({ kind: "warning", message });
  };
}
