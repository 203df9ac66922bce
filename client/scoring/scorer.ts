import { hash } from "node:crypto";
import type { ScoreRequest } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { sum } from "../base/numbers.js";
import { chunks } from "../base/records.js";
import type { Connection } from "../connection/connection.js";
import { type Intervention, keyOf } from "../interventions/intervention.js";
import { layersEdited, toWire } from "../interventions/to-wire.js";
import { answerEach, promptBatches } from "./batches.js";
import { type Call, CallGroup } from "./call-group.js";
import { interleave } from "./interleave.js";
import type { Prompt } from "./prompts.js";
import type { ResidualStore } from "./residual-store.js";
import type { LoggedScore, ScoreLog } from "./score-log.js";
import type { Readout, Trial } from "./trial.js";

export interface Score extends LoggedScore {
  /** In the order of the readout's layers. */
  residuals: Float32Array[];
}

/** One way to run a prompt, and what to read of it. */
export type Condition = Intervention & Readout;

/** Every prompt under every condition. */
export interface Pass extends Pick<Trial, "phase" | "cacheGroup"> {
  prompts: Prompt[];
  conditions: Condition[];
  /** Another model than the scorer's own. */
  connection?: Connection;
}

type Scored = (pass: Pass) => Promise<(condition: Condition) => Score[]>;

export interface ProgressSink {
  add(phase: string, tokens: number): void;
  end(phase: string): void;
}

type CacheHint = Partial<Pick<ScoreRequest, "oneOff" | "cacheGroup">>;

interface Keyed extends Condition {
  key: string;
}

/** Answers from the run's log, after asking the server for whatever the log lacks. */
export class Scorer {
  constructor(
    private readonly connection: Connection,
    private readonly log: ScoreLog,
    private readonly residuals: ResidualStore,
    private readonly progress: ProgressSink,
  ) {}

  /** Sends the passes in order and with no pause, so the servers never wait. `read` awaits each as it needs it. */
  scoreAll<T>(passes: Pass[], read: (scored: Scored) => Promise<T>): Promise<T> {
    return CallGroup.run((group) => {
      if (passes.length > 0) this.progress.add(passes[0].phase, 0);
      let promptsAfter = sum(passes.map(({ prompts }) => prompts.length));
      const sent: { whole: Pass; answered: Promise<void> }[] = [];
      for (const { whole, slice } of interleave(passes)) {
        promptsAfter -= slice.prompts.length;
        // Two engines on the same cores slow each other many times over, so another model waits for this one.
        const before = whole.connection ? sent.filter((other) => !other.whole.connection) : [];
        const inTurn =
          (call: Call): Call =>
          (signal) =>
            Promise.all(before.map(({ answered }) => answered)).then(() => call(signal));
        sent.push({ whole, answered: group.send(this.callsFor(slice, promptsAfter).map(inTurn)) });
      }
      return read(async (pass) => {
        for (const { whole, answered } of sent) if (whole === pass) await answered;
        this.progress.end(pass.phase);
        return (condition) => this.scoresOf(pass.prompts, condition);
      });
    });
  }

  /** Captures every prompt at each of its labels. The result reads one residual back. */
  async capture(
    phase: string,
    prompts: Prompt[],
    layers: number[],
  ): Promise<(prompt: Prompt, label: number, layer: number) => Float32Array> {
    const labelKey = (prompt: Prompt, label: number, layer: number): string =>
      residualKey(prompt, `label ${label}`, layer);
    const isStored = (prompt: Prompt): boolean =>
      prompt.labels.every((_, label) => layers.every((layer) => this.residuals.has(labelKey(prompt, label, layer))));
    const fetch = (batch: Prompt[], signal: AbortSignal): Promise<void> =>
      answerEach(
        this.connection,
        batch,
        signal,
        (client, prompts, options) => client.capture({ prompts, layers, oneOff: true }, options),
        (prompt, { activations, decodedTokens }) => {
          this.residuals.add(
            activations.flatMap(({ residuals }, label) =>
              residuals.map((bytes, index) => ({ key: labelKey(prompt, label, layers[index]), bytes })),
            ),
          );
          this.progress.add(phase, decodedTokens);
        },
      );
    const missing = prompts.filter((prompt) => !isStored(prompt));
    const labels = missing.reduce((most, { labels }) => Math.max(most, labels.length), 1);
    const batches = promptBatches(this.connection, missing, labels * layers.length);
    this.progress.add(phase, 0);
    await CallGroup.run((group) => group.send(batches.map((batch) => (signal) => fetch(batch, signal))));
    this.progress.end(phase);
    return (prompt, label, layer) => this.residuals.get(labelKey(prompt, label, layer));
  }

  private callsFor(pass: Pass, promptsAfter: number): Call[] {
    const { phase, prompts, conditions, cacheGroup, connection = this.connection } = pass;
    const keyed = conditions.map((condition): Keyed => ({ ...condition, key: keyOf(condition) }));
    const distinct = [...new Map(keyed.map((c) => [`${c.key} ${c.optionMass} ${c.residualLayers}`, c])).values()];
    const groups = new Map<string, { prompts: Prompt[]; conditions: Keyed[] }>();
    for (const prompt of prompts) {
      const isMissing = distinct.map((condition) => !this.isLogged(prompt, condition));
      const pattern = isMissing.join();
      if (!groups.has(pattern))
        groups.set(pattern, { prompts: [], conditions: distinct.filter((_, i) => isMissing[i]) });
      groups.get(pattern)?.prompts.push(prompt);
    }

    const { limits, width, layerCount } = connection.info;
    // Each condition may bring a vector for each layer, and take a residual. Half of a message is theirs.
    const mostDirections = Math.min(limits.steerings, limits.messageBytes / 8 / width);
    const mostLayers = Math.max(
      1,
      ...distinct.map(({ edits }) => edits.flatMap((edit) => layersEdited(edit, layerCount)).length),
    );
    const mostConditions = Math.min(limits.conditions, Math.max(1, Math.floor(mostDirections / mostLayers)));
    const hint = cacheHint(distinct, cacheGroup ?? (distinct.length > mostConditions ? phase : undefined));
    return [...groups.values()].flatMap((group) => {
      const parts = chunks(group.conditions, mostConditions);
      const residuals = Math.max(
        ...parts.map((some) => some.flatMap(({ residualLayers = [] }) => residualLayers).length),
        0,
      );
      return promptBatches(connection, group.prompts, residuals, promptsAfter).flatMap((batch) =>
        parts.map(
          (some) => (signal) => this.fetchScores({ phase, prompts: batch, conditions: some, connection }, hint, signal),
        ),
      );
    });
  }

  private scoresOf(prompts: Prompt[], condition: Condition): Score[] {
    const key = keyOf(condition);
    const { residualLayers = [] } = condition;
    return prompts.map((prompt) => {
      const score = this.log.get(prompt.key, key);
      if (!score) throw new Error(`${prompt.name} was not scored under "${key}"`);
      return {
        ...score,
        residuals: residualLayers.map((layer) => this.residuals.get(residualKey(prompt, key, layer))),
      };
    });
  }

  private isLogged(prompt: Prompt, { key, optionMass, residualLayers = [] }: Keyed): boolean {
    const score = this.log.get(prompt.key, key);
    if (!score || (optionMass && score.optionMass === undefined)) return false;
    return residualLayers.every((layer) => this.residuals.has(residualKey(prompt, key, layer)));
  }

  private fetchScores(
    {
      phase,
      prompts,
      conditions,
      connection,
    }: { phase: string; prompts: Prompt[]; conditions: Keyed[]; connection: Connection },
    hint: CacheHint,
    signal: AbortSignal,
  ): Promise<void> {
    const { vectors, steerings } = toWire(conditions, connection.info.layerCount);
    const wired = conditions.map(({ optionMass, residualLayers }, i) => ({
      steering: steerings[i],
      optionMass,
      residualLayers,
    }));
    return answerEach(
      connection,
      prompts,
      signal,
      (client, prompts, options) => client.score({ prompts, ...hint, vectors, conditions: wired }, options),
      (prompt, response) => {
        const scores: Record<string, LoggedScore> = {};
        const captured = conditions.flatMap(({ key, residualLayers = [] }, index) => {
          const { logProbs, optionMass, residuals } = response.scores[index];
          scores[key] = { logProbs, optionMass: optionMass ?? scores[key]?.optionMass };
          return residualLayers.map((layer, place) => ({
            key: residualKey(prompt, key, layer),
            bytes: residuals[place],
          }));
        });
        this.residuals.add(captured);
        this.log.add({ prompt: prompt.key, text: prompt.text, labels: prompt.labels, scores });
        this.progress.add(phase, response.decodedTokens);
      },
    );
  }
}

function cacheHint(conditions: Condition[], group: string | undefined): CacheHint {
  // Steering at all positions gives each condition a system prefix of its own, which later passes share.
  if (conditions.some(({ edits }) => edits.some(({ positions }) => positions === "all"))) return {};
  // A task's name can be of any length, and is not the server's business.
  return group === undefined ? { oneOff: true } : { cacheGroup: hash("sha256", group, "base64url") };
}

function residualKey(prompt: Prompt, what: string, layer: number): string {
  return `${prompt.key} ${what} ${layer}`;
}
