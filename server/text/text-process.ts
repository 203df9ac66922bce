import { createRequire } from "node:module";
import { Child, EngineExitError } from "../engine/child.js";
import type { PreparedModel } from "../models/prepare-model.js";
import { PromptError } from "./prompt-error.js";
import type { TextMethods } from "./text-main.js";

type Loaded = ReturnType<TextMethods["load"]>;

/** A tokenizer in a process of its own, which starts when it is first needed and again after it has died. */
export class TextProcess {
  private child?: Child<TextMethods>;
  private isStopped = false;

  constructor(
    private readonly model: PreparedModel,
    private readonly stallSeconds?: number,
    /** That of the tokenizer and template which the server has announced. */
    private digest?: string,
  ) {}

  async start(): Promise<Loaded> {
    const main = createRequire(import.meta.url).resolve("#text-main");
    const child = new Child<TextMethods>("tokenizer", main, {}, this.stallSeconds);
    this.child = child;
    try {
      const loaded = await child.watchdog.learnFrom(() => child.call("load", this.model), false);
      this.digest ??= loaded.facts.digest;
      if (loaded.facts.digest === this.digest) return loaded;
      throw new Error("The model's tokenizer or template has changed on disk. Restart the server.");
    } catch (error) {
      this.child = undefined;
      await child.stop();
      throw error;
    }
  }

  /** Make one call at a time, so that a death is blamed on the right text. A death may have other causes, so it gets two tries. */
  async call<Method extends keyof TextMethods>(
    method: Method,
    argument: Parameters<TextMethods[Method]>[0],
  ): Promise<ReturnType<TextMethods[Method]>> {
    for (let tries = 1; ; tries++) {
      if (!this.child && this.isStopped) throw new EngineExitError("The server has stopped.");
      if (!this.child) await this.start();
      try {
        return await (this.child as Child<TextMethods>).call(method, argument);
      } catch (error) {
        if (!(error instanceof EngineExitError) || this.isStopped) throw error;
        this.child = undefined;
        if (tries === 2) throw new PromptError(`The tokenizer cannot read this text. ${error.message}`);
      }
    }
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    await this.child?.stop();
  }
}
