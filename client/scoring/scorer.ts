import type { Connection } from "../connection/connection.js";
import type { ResidualStore } from "../store/residual-store.js";
import type { LoggedScore, ScoreLog } from "../store/score-log.js";
import { allOrNothing, answerEach, chunks, promptBatches } from "./batches.js";
import { type Condition, conditionsToWire, steeringKey } from "./condition.js";
import type { Prompt } from "./prompts.js";

export interface Score extends LoggedScore {
  residual?: Float32Array;
}

interface Keyed extends Condition {
  key: string;
}

/** Answers from the run's log, after asking the server for whatever the log lacks. */
export class Scorer {
  constructor(
    private readonly connection: Connection,
    private readonly log: ScoreLog,
    private readonly residuals: ResidualStore,
    private readonly onDecoded: (tokens: number) => void,
  ) {}

  /**
   * Scores every prompt under every condition. The result gives a condition's scores, in the prompts' order.
   * `keep` asks the server to keep the prompts in its cache, for a pass that follows at once.
   */
  async score(
    prompts: Prompt[],
    conditions: Condition[],
    { keep = false } = {},
  ): Promise<(condition: Condition) => Score[]> {
    const keyed = conditions.map((condition): Keyed => ({ ...condition, key: steeringKey(condition) }));
    const distinct = [...new Map(keyed.map((c) => [`${c.key} ${c.optionMass} ${c.residualLayer}`, c])).values()];
    const groups = new Map<string, { prompts: Prompt[]; conditions: Keyed[] }>();
    for (const prompt of prompts) {
      const isMissing = distinct.map((condition) => !this.isLogged(prompt, condition));
      const pattern = isMissing.join();
      if (!groups.has(pattern))
        groups.set(pattern, { prompts: [], conditions: distinct.filter((_, i) => isMissing[i]) });
      groups.get(pattern)?.prompts.push(prompt);
    }

    const { limits, width } = this.connection.info;
    // Each condition may bring a vector and take a residual. Half of a message is theirs.
    const mostConditions = Math.min(limits.conditions, limits.steerings, Math.floor(limits.messageBytes / 8 / width));
    // Steering at all positions gives each condition a system prefix of its own, which is worth keeping too.
    const oneOff =
      !keep && distinct.length <= mostConditions && !distinct.some(({ steering }) => steering?.positions === "all");
    await allOrNothing(
      [...groups.values()].flatMap((group) => {
        const parts = chunks(group.conditions, mostConditions);
        const residuals = group.conditions.filter(({ residualLayer }) => residualLayer !== undefined).length;
        return promptBatches(this.connection, group.prompts, Math.min(residuals, mostConditions)).flatMap((batch) =>
          parts.map((some) => (signal) => this.fetchScores(batch, some, oneOff, signal)),
        );
      }),
    );

    return (condition) => {
      const key = steeringKey(condition);
      const { residualLayer } = condition;
      return prompts.map((prompt) => {
        const score = this.log.get(prompt.key, key);
        if (!score) throw new Error(`${prompt.name} was not scored under "${key}"`);
        if (residualLayer === undefined) return score;
        return { ...score, residual: this.residuals.get(residualKey(prompt, key, residualLayer)) };
      });
    };
  }

  /** Captures every prompt at each of its labels. The result reads one residual back. */
  async capture(
    prompts: Prompt[],
    layers: number[],
  ): Promise<(prompt: Prompt, label: number, layer: number) => Float32Array> {
    const keyOf = (prompt: Prompt, label: number, layer: number): string =>
      residualKey(prompt, `label ${label}`, layer);
    const isStored = (prompt: Prompt): boolean =>
      prompt.labels.every((_, label) => layers.every((layer) => this.residuals.has(keyOf(prompt, label, layer))));
    const fetch = (batch: Prompt[], signal: AbortSignal): Promise<void> =>
      answerEach(
        this.connection,
        batch,
        signal,
        (client, prompts, options) => client.capture({ prompts, layers, oneOff: true }, options),
        (prompt, { activations, decodedTokens }) => {
          for (const [label, { residuals }] of activations.entries()) {
            for (const [i, bytes] of residuals.entries()) this.residuals.add(keyOf(prompt, label, layers[i]), bytes);
          }
          this.onDecoded(decodedTokens);
        },
      );
    const missing = prompts.filter((prompt) => !isStored(prompt));
    const labels = missing.reduce((most, { labels }) => Math.max(most, labels.length), 1);
    const batches = promptBatches(this.connection, missing, labels * layers.length);
    await allOrNothing(batches.map((batch) => (signal) => fetch(batch, signal)));
    return (prompt, label, layer) => this.residuals.get(keyOf(prompt, label, layer));
  }

  private isLogged(prompt: Prompt, { key, optionMass, residualLayer }: Keyed): boolean {
    const score = this.log.get(prompt.key, key);
    if (!score || (optionMass && score.optionMass === undefined)) return false;
    return residualLayer === undefined || this.residuals.has(residualKey(prompt, key, residualLayer));
  }

  private fetchScores(prompts: Prompt[], conditions: Keyed[], oneOff: boolean, signal: AbortSignal): Promise<void> {
    return answerEach(
      this.connection,
      prompts,
      signal,
      (client, prompts, options) => client.score({ prompts, oneOff, ...conditionsToWire(conditions) }, options),
      (prompt, response) => {
        const scores: Record<string, LoggedScore> = {};
        for (const [index, { key, residualLayer }] of conditions.entries()) {
          const { logProbs, optionMass, residuals } = response.scores[index];
          scores[key] = { logProbs, optionMass: optionMass ?? scores[key]?.optionMass };
          if (residualLayer !== undefined) this.residuals.add(residualKey(prompt, key, residualLayer), residuals[0]);
        }
        this.log.add({ prompt: prompt.key, text: prompt.text, labels: prompt.labels, scores });
        this.onDecoded(response.decodedTokens);
      },
    );
  }
}

function residualKey(prompt: Prompt, what: string, layer: number): string {
  return `${prompt.key} ${what} ${layer}`;
}
