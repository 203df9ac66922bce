import type { Connection } from "../connection/connection.js";
import type { Intervention } from "../interventions/intervention.js";
import type { Template } from "../wordings/prompt-templates.js";
import { type OnTokenized, type Prompt, PromptTokenizer } from "./prompts.js";
import type { Pass, Score, Scorer } from "./scorer.js";
import type { Trial } from "./trial.js";

/** An intervention's scores, in the order of the trial's items. */
export type ScoresOf = (intervention: Intervention) => Score[];
/** Settles when that trial is answered. */
export type Scored = (trial: Trial) => Promise<ScoresOf>;

/** Turns trials into prompts, and those into scores. */
export class Runner {
  private readonly tokenizers: PromptTokenizer[];

  constructor(
    readonly connection: Connection,
    readonly versus: Connection | undefined,
    template: Template | undefined,
    /** Asked for at the first score, so that a dry run opens no log. */
    private readonly scorer: () => Scorer,
    onTokenized?: OnTokenized,
  ) {
    this.tokenizers = [connection, versus ?? []]
      .flat()
      .map((model) => new PromptTokenizer(model, template, onTokenized));
  }

  async prompts({
    items,
    wording,
    readout,
    interventions,
  }: Pick<Trial, "items" | "wording"> & Partial<Trial>): Promise<Prompt[]> {
    const { systemPrompt, versus } = interventions?.[0] ?? {};
    const texts = items.map(wording).map((text) => {
      return systemPrompt === undefined
        ? text
        : { ...text, system: [systemPrompt, text.system ?? []].flat().join("\n\n") };
    });
    return this.tokenizers[versus ? 1 : 0].tokenize(texts, readout?.labelLayers ? 1 : 0);
  }

  /** Trials of one phase on the same prompts share a pass, so that each prompt's trunk is decoded once. */
  async passesOf(trials: Trial[]): Promise<Map<Trial, Pass>> {
    const firstOf = ({ phase, items, wording }: Trial): Trial =>
      trials.find((other) => other.phase === phase && other.items === items && other.wording === wording) as Trial;
    const firsts = [...new Set(trials.map(firstOf))];
    // All are tokenised at once, and the error is that of the first bad one.
    const tokenized = await Promise.allSettled(firsts.map((first) => this.prompts(first)));
    const passes = tokenized.map((prompts, index): Pass => {
      if (prompts.status === "rejected") throw prompts.reason;
      const conditions = trials
        .filter((trial) => firstOf(trial) === firsts[index])
        .flatMap(({ interventions, readout }) => interventions.map((one) => ({ ...one, ...readout })));
      return {
        ...firsts[index],
        prompts: prompts.value,
        conditions,
        connection: conditions[0]?.versus ? this.versus : undefined,
      };
    });
    return new Map(trials.map((trial) => [trial, passes[firsts.indexOf(firstOf(trial))]]));
  }

  score(trial: Trial): Promise<ScoresOf> {
    return this.scoreAll([trial], (scored) => scored(trial));
  }

  /** Sends the trials in order and with no pause. `read` awaits each as it needs it. */
  async scoreAll<T>(trials: Trial[], read: (scored: Scored) => Promise<T>): Promise<T> {
    const passes = await this.passesOf(trials);
    return this.scorer().scoreAll([...new Set(passes.values())], (scored) =>
      read(async (trial) => {
        const scoresOf = await scored(passes.get(trial) as Pass);
        return (intervention) => scoresOf({ ...intervention, ...trial.readout });
      }),
    );
  }

  /** For a trial with `labelLayers`. The result gives each item's residual at one label and layer. */
  async capture(trial: Trial): Promise<(label: number, layer: number) => Float32Array[]> {
    const prompts = await this.prompts(trial);
    const residualOf = await this.scorer().capture(trial.phase, prompts, trial.readout?.labelLayers ?? []);
    return (label, layer) => prompts.map((prompt) => residualOf(prompt, label, layer));
  }
}
