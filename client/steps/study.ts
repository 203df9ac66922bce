import { Connection } from "../connection/connection.js";
import type { ConnectionOptions } from "../connection/options.js";
import type { ModelInfo } from "../connection/replica.js";
import { type Item, nameItem } from "../data/item.js";
import { FaithSteerError } from "../errors.js";
import { type Prompt, PromptTokenizer } from "../scoring/prompts.js";
import { Scorer } from "../scoring/scorer.js";
import { RunFolder } from "../store/run-folder.js";
import { cleanPrompt, type Stressor } from "../stressors.js";
import { type Design, type DesignedTask, type DesignOptions, designStudy, inputFiles } from "./design.js";
import type { StudyEvent } from "./events.js";
import { Progress } from "./progress.js";

export interface StudyOptions extends DesignOptions, ConnectionOptions {
  /** The run folder. Scores that it already holds are not computed again. */
  out: string;
  onEvent?: (event: StudyEvent) => void;
  /** @internal */
  invocation?: Invocation;
}

/** @internal What repeats a command. `keeps` names the folder's settings file, where that is the command's input. */
export interface Invocation {
  command: string;
  files: Record<string, string>;
  keeps?: string;
}

/** Data, settings, a model and a run folder: what the steps work on. */
export class Study {
  /** @internal */
  readonly progress: Progress;
  /** @internal */
  readonly tokenizer: PromptTokenizer;
  private opened?: RunFolder;
  private ownScorer?: Scorer;

  private constructor(
    /** @internal */
    readonly design: Design,
    private readonly connection: Connection,
    private readonly path: string,
    /** @internal */
    readonly invocation: Invocation | undefined,
    /** @internal */
    readonly emit: (event: StudyEvent) => void,
  ) {
    this.progress = new Progress(emit);
    this.tokenizer = new PromptTokenizer(connection, design.settings.template);
  }

  /** Checks the settings, cuts the splits and connects. It decodes nothing. */
  static async open(options: StudyOptions): Promise<Study> {
    const design = designStudy(options);
    const emit = options.onEvent ?? (() => {});
    const connection = await Connection.open(options, (message) => emit({ kind: "warning", message }));
    const study = new Study(design, connection, options.out, options.invocation, emit);
    design.warnings.push(...connection.info.warnings);
    for (const message of design.warnings) study.emit({ kind: "warning", message });
    return study;
  }

  close(): void {
    this.connection.close();
    this.opened?.close();
    this.opened = this.ownScorer = undefined;
  }

  /** The run folder. It is made and locked at first use, so that a dry run leaves none. */
  get out(): string {
    return this.folder.path;
  }

  /** @internal */
  get folder(): RunFolder {
    this.opened ??= new RunFolder(this.path, inputFiles(this.design), (message) =>
      this.emit({ kind: "warning", message }),
    );
    return this.opened;
  }

  /** @internal */
  get model(): ModelInfo {
    return this.connection.info;
  }

  /** @internal */
  get scorer(): Scorer {
    const { log, residuals } = this.folder.logs;
    this.ownScorer ??= new Scorer(this.connection, log, residuals, this.progress);
    return this.ownScorer;
  }

  /** @internal */
  task(name: string): DesignedTask {
    const task = this.design.tasks.find((candidate) => candidate.name === name);
    if (task) return task;
    const names = this.design.tasks.map(({ name }) => name).join(", ");
    throw new FaithSteerError(`a vector's task must be among ${names}, got "${name}"`);
  }

  /** @internal */
  warn(message: string): void {
    if (this.design.warnings.includes(message)) return;
    this.design.warnings.push(message);
    this.emit({ kind: "warning", message });
  }

  /** @internal The items' clean prompts, or those under a named change. */
  prompts(items: Item[], change?: [name: string, stressor: Stressor]): Promise<Prompt[]> {
    return this.tokenizer.tokenize(
      items.map((item) => {
        const clean = cleanPrompt(item);
        if (!change) return { ...clean, name: nameItem(item) };
        const name = `${nameItem(item)}, under ${change[0]}`;
        const changed = change[1](clean, item);
        if (changed.labels?.length !== item.question.options.length) {
          throw new FaithSteerError(
            `${name}: must have ${item.question.options.length} labels, got ${changed.labels?.length}`,
          );
        }
        return { ...changed, name };
      }),
    );
  }
}
