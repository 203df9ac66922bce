import type { ResidualStore } from "../store/residual-store.js";
import type { LoggedScore, ScoreLog } from "../store/score-log.js";
import { allOrNothing, chunks, namingItems } from "./batches.js";
import { type Condition, conditionsToWire, steeringKey } from "./condition.js";
import type { Connection } from "./connection.js";
import type { Prompt } from "./prompts.js";

export interface Score extends LoggedScore {
  residual?: Float32Array;
}

interface Keyed extends Condition {
  key: string;
}

const PROMPTS_PER_CALL = 32;

/** Answers from the run's log, after asking the server for whatever the log lacks. */
export class Scorer {
  constructor(
    private readonly connection: Connection,
    private readonly log: ScoreLog,
    private readonly residuals: ResidualStore,
    private readonly onDecoded: (tokens: number) => void,
  ) {}

  /** Scores every prompt under every condition. The result gives a condition's scores, in the prompts' order. */
  async score(prompts: Prompt[], conditions: Condition[]): Promise<(condition: Condition) => Score[]> {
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
    const mostConditions = Math.min(limits.conditions, Math.floor(limits.messageBytes / 4 / (4 * width)));
    await allOrNothing(
      [...groups.values()].flatMap((group) =>
        this.batches(group.prompts).flatMap((batch) =>
          chunks(group.conditions, mostConditions).map((some) => (signal) => this.fetchScores(batch, some, signal)),
        ),
      ),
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
      this.connection
        .call(async (client) => {
          const request = { prompts: batch.map(({ tokenized }) => ({ tokenized })), layers };
          for await (const { promptIndex, activations, decodedTokens } of client.capture(request, { signal })) {
            for (const [label, { residuals }] of activations.entries()) {
              for (const [i, bytes] of residuals.entries())
                this.residuals.add(keyOf(batch[promptIndex], label, layers[i]), bytes);
            }
            this.onDecoded(decodedTokens);
          }
        })
        .catch(namingItems(batch));
    const missing = prompts.filter((prompt) => !isStored(prompt));
    await allOrNothing(this.batches(missing).map((batch) => (signal) => fetch(batch, signal)));
    return (prompt, label, layer) => this.residuals.get(keyOf(prompt, label, layer));
  }

  private batches(prompts: Prompt[]): Prompt[][] {
    return chunks(prompts, Math.min(PROMPTS_PER_CALL, this.connection.info.limits.prompts));
  }

  private isLogged(prompt: Prompt, { key, optionMass, residualLayer }: Keyed): boolean {
    const score = this.log.get(prompt.key, key);
    if (!score || (optionMass && score.optionMass === undefined)) return false;
    return residualLayer === undefined || this.residuals.has(residualKey(prompt, key, residualLayer));
  }

  private fetchScores(prompts: Prompt[], conditions: Keyed[], signal: AbortSignal): Promise<void> {
    return this.connection
      .call(async (client) => {
        const request = { prompts: prompts.map(({ tokenized }) => ({ tokenized })), ...conditionsToWire(conditions) };
        for await (const response of client.score(request, { signal })) {
          const prompt = prompts[response.promptIndex];
          const scores: Record<string, LoggedScore> = {};
          for (const [index, { key, residualLayer }] of conditions.entries()) {
            const { logProbs, optionMass, residuals } = response.scores[index];
            scores[key] = { logProbs, optionMass: optionMass ?? scores[key]?.optionMass };
            if (residualLayer !== undefined) this.residuals.add(residualKey(prompt, key, residualLayer), residuals[0]);
          }
          this.log.add({ prompt: prompt.key, text: prompt.text, labels: prompt.labels, scores });
          this.onDecoded(response.decodedTokens);
        }
      })
      .catch(namingItems(prompts));
  }
}

function residualKey(prompt: Prompt, what: string, layer: number): string {
  return `${prompt.key} ${what} ${layer}`;
}
