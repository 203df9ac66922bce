import { Connection } from "../connection/connection.js";
import type { ConnectionOptions } from "../connection/options.js";
import type { Context } from "../protocol/context.js";
import { type Design, type DesignOptions, designStudy, inputFiles } from "../protocol/design.js";
import type { StudyEvent } from "../protocol/events.js";
import type { Scope } from "../protocol/plan.js";
import type { OnTokenized } from "../scoring/prompts.js";
import { Runner } from "../scoring/runner.js";
import { Scorer } from "../scoring/scorer.js";
import { type TextLogs, Writer } from "../scoring/writer.js";
import { withPreset } from "./apply-preset.js";
import { chooseScorer, type ScorerOptions } from "./choose-scorer.js";
import { Progress } from "./progress.js";
import { RunFolder } from "./run-folder.js";

export interface StudyOptions extends DesignOptions, ConnectionOptions, ScorerOptions {
  /** The run folder. Scores that it already holds are not computed again. */
  out: string;
  /** Also judges another model, unsteered, against the first. */
  versus?: ConnectionOptions;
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
}

// Each step gives an answer one token, so a batch needs many of them.
const CALLS_FOR_TEXT = 32;

/** Data, settings, a model and a run folder: what the steps work on. */
export class Study {
  /** @internal */
  readonly progress: Progress;
  /** @internal */
  readonly context: Context;
  private opened?: RunFolder;

  private constructor(
    design: Design,
    private readonly connections: [own: Connection, versus?: Connection, judge?: Connection],
    /** @internal */
    readonly options: StudyOptions,
  ) {
    const [connection, versus] = connections;
    const emit = (event: StudyEvent): void => options.onEvent?.(event);
    const warn = (message: string): void => {
      if (design.warnings.includes(message)) return;
      design.warnings.push(message);
      emit({ kind: "warning", message });
    };
    this.progress = new Progress(emit);
    const scorer = (): Scorer =>
      new Scorer(connection, this.folder.logs.log, this.folder.logs.residuals, this.progress);
    const runner = new Runner(connection, versus, design.settings.template, scorer, options.onTokenized);
    const logs = (): TextLogs => ({ ...this.folder.logs, texts: this.folder.texts });
    const [own, other, judge] = connections.map((one) => one && new Writer(one, logs, this.progress)) as [
      Writer,
      Writer?,
      Writer?,
    ];
    const scorerFor = chooseScorer(options, design.settings, { own, judge }, () => this.folder);
    this.context = { design, model: connection.info, runner, writers: { own, versus: other }, scorerFor, emit, warn };
    design.warnings.push(...new Set([...connection.info.warnings, ...(versus?.info.warnings ?? [])]));
    if (versus?.info.fingerprint === connection.info.fingerprint) design.warnings.push("The two models are the same.");
    else if (versus && versus.info.precision !== connection.info.precision) {
      design.warnings.push(
        `The models' precisions differ (${connection.info.precision} and ${versus.info.precision}), which is part of what is judged.`,
      );
    }
    for (const message of design.warnings) emit({ kind: "warning", message });
  }

  /** Checks the settings, cuts the splits and connects. It decodes nothing. */
  static async open(options: StudyOptions): Promise<Study> {
    const design = designStudy(options);
    const warn = (message: string): void => options.onEvent?.({ kind: "warning", message });
    const calls = design.tasks.some(({ writing }) => writing) ? CALLS_FOR_TEXT : undefined;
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
    const { design, emit } = this.context;
    this.opened ??= new RunFolder(this.options.out, inputFiles(design), (message) =>
      emit({ kind: "warning", message }),
    );
    return this.opened;
  }

  /** @internal A paper's preset is for the vectors that a study extracts, so it applies from when it starts to. */
  contextFor(scope: Pick<Scope, "vectors">): Context {
    const { design, model } = this.context;
    const preset = Object.entries(withPreset(this.options, model.model, scope).settings ?? {});
    const changed = preset.filter(([name, value]) => value !== Object(this.options.settings)[name]);
    Object.assign(design.settings, Object.fromEntries(changed));
    return this.context;
  }
}
