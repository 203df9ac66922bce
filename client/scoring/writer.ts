import type { CallOptions } from "nice-grpc";
import { bytesToFloats } from "../../proto/float32.js";
import {
  type DeepPartial,
  FinishReason,
  Part,
  Role,
  type ScoreRequest,
  type ScoreResponse,
  type SteeringServiceClient,
  type TextPrompt,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { FaithSteerError } from "../base/errors.js";
import { sum } from "../base/numbers.js";
import { quoted } from "../base/printable.js";
import { chunks } from "../base/records.js";
import type { Connection } from "../connection/connection.js";
import type { Ask } from "../data/text/text-data.js";
import { type Intervention, keyOf, UNSTEERED } from "../interventions/intervention.js";
import { toWire } from "../interventions/to-wire.js";
import { CallGroup } from "./call-group.js";
import type { ResidualStore } from "./residual-store.js";
import type { ProgressSink } from "./scorer.js";
import { keyFor, type TextLog } from "./text-log.js";

export interface Written {
  text: string;
  tokens: number[];
  /** It reached the most tokens allowed. */
  isCut: boolean;
}

export interface TextLogs {
  texts: TextLog;
  residuals: ResidualStore;
}

export interface Said {
  ask: Ask;
  answer?: string;
}

export interface Sampling {
  maxTokens: number;
  temperature: number;
  seed: number;
}

// Each may bring a vector for each layer, so this keeps a call far inside the server's limits.
const PER_CALL = 12;
const ROLES = { user: Role.ROLE_USER, assistant: Role.ROLE_ASSISTANT };

export function wirePrompt({ ask: { system, history = [], user }, answer }: Said): DeepPartial<TextPrompt> {
  return {
    system,
    history: history.map(({ role, text }) => ({ role: ROLES[role], text })),
    user,
    prefill: answer,
  };
}

/** Answers and readings of text from one model: from the run's log, after asking for whatever that lacks. */
export class Writer {
  constructor(
    readonly connection: Connection,
    private readonly logs: () => TextLogs,
    private readonly progress: ProgressSink,
  ) {}

  /** For each intervention, an answer to each question. A question's answers share its tokens, and the same noise. */
  async answers(phase: string, asks: Ask[], interventions: Intervention[], sampling: Sampling): Promise<Written[][]> {
    const { seed, ...rest } = sampling;
    const keyAt = (ask: Ask, one: Intervention): string =>
      this.key("answer", { ask }, keyOf(one), rest.maxTokens, rest.temperature && sampling);
    await this.fill(phase, asks, interventions, keyAt, async (client, options, ask, some) => {
      const { vectors, steerings } = toWire(some, this.connection.info.layerCount);
      const answers = steerings.map((steering) => ({ steering, seed }));
      const written = some.map((): Written => ({ text: "", tokens: [], isCut: false }));
      for await (const response of client.generate(
        { prompt: { text: wirePrompt({ ask }) }, vectors, answers, ...rest },
        options,
      )) {
        const { answerIndex, finishReason, text, token, decodedTokens } = response;
        const own = written[answerIndex];
        own.text += text;
        if (finishReason !== FinishReason.FINISH_REASON_END) own.tokens.push(token);
        own.isCut = finishReason === FinishReason.FINISH_REASON_LENGTH;
        if (finishReason) this.logs().texts.add(keyAt(ask, some[answerIndex]), own);
        this.progress.add(phase, decodedTokens);
      }
    });
    return interventions.map((one) => asks.map((ask) => this.logged<Written>(keyAt(ask, one))));
  }

  /** For each intervention and answer, the log-probability of each of its tokens. */
  async logProbs(phase: string, said: Said[], interventions: Intervention[]): Promise<number[][][]> {
    const keyAt = (one: Said, intervention: Intervention): string => this.key("tokens", one, keyOf(intervention));
    await this.fill(phase, said, interventions, keyAt, async (client, options, one, some) => {
      const { scores } = await this.score(
        phase,
        client,
        options,
        { prompts: [{ text: wirePrompt(one) }], continuation: {} },
        some,
      );
      for (const [i, { tokens }] of scores.entries())
        this.logs().texts.add(
          keyAt(one, some[i]),
          tokens.map(({ logProb }) => logProb),
        );
    });
    return interventions.map((intervention) => said.map((one) => this.logged<number[]>(keyAt(one, intervention))));
  }

  /** For each question, the KL divergence from the unsteered model to the steered one at the first token. */
  async divergences(phase: string, asks: Ask[], intervention: Intervention): Promise<number[]> {
    const keyAt = (ask: Ask): string => this.key("divergence", { ask }, keyOf(intervention));
    await this.fill(phase, asks, [intervention], keyAt, async (client, options, ask) => {
      const request = { prompts: [{ text: wirePrompt({ ask }) }] };
      const { scores } = await this.score(phase, client, options, request, [UNSTEERED, intervention], {
        distribution: true,
      });
      const [base, steered] = scores.map(({ distribution }) => bytesToFloats(distribution));
      this.logs().texts.add(
        keyAt(ask),
        sum(base.map((own, i) => (own > -Infinity ? Math.exp(own) * (own - steered[i]) : 0))),
      );
    });
    return asks.map((ask) => this.logged<number>(keyAt(ask)));
  }

  /** For each text and each of its questions: p(Yes) over Yes and No, and the share that those two have of the vocabulary. */
  async yesOrNo(phase: string, texts: string[][]): Promise<{ yes: number; mass: number }[][]> {
    const keyAt = (user: string): string => this.key("yes", { ask: { user } });
    const calls = texts
      .map((own) => own.filter((user) => !this.logs().texts.get(keyAt(user))))
      .filter(({ length }) => length > 0);
    await this.send(phase, calls, async (client, options, users) => {
      const prompts = users.map((user) => ({ text: { user, labels: ["Yes", "No"] } }));
      for await (const { promptIndex, scores, decodedTokens } of client.score(
        { prompts, conditions: [{ optionMass: true }], oneOff: true },
        options,
      )) {
        this.logs().texts.add(keyAt(users[promptIndex]), {
          yes: Math.exp(scores[0].logProbs[0]),
          mass: scores[0].optionMass,
        });
        this.progress.add(phase, decodedTokens);
      }
    });
    return texts.map((own) => own.map((user) => this.logged(keyAt(user))));
  }

  /** The mean residual over each answer's tokens, or that of the prompt's last token where there is no answer. */
  async residuals(phase: string, said: Said[], layers: number[]): Promise<(one: Said, layer: number) => Float32Array> {
    const { residuals } = this.logs();
    const keyAt = (one: Said, layer: number): string => this.key("mean", one, layer);
    const missing = said.filter((one) => !layers.every((layer) => residuals.has(keyAt(one, layer))));
    const kinds = [true, false].map((hasAnswer) =>
      missing.filter(({ answer }) => (answer !== undefined) === hasAnswer),
    );
    await this.send(
      phase,
      kinds.flatMap((some) => chunks(some, PER_CALL)),
      async (client, options, some) => {
        const prompts = some.map((one) => ({ text: wirePrompt(one) }));
        const request = {
          prompts,
          layers,
          span: some[0].answer === undefined ? undefined : { part: Part.PART_ANSWER },
          oneOff: true,
        };
        for await (const { promptIndex, activations, decodedTokens } of client.capture(request, options)) {
          residuals.add(
            activations[0].residuals.map((bytes, i) => ({ key: keyAt(some[promptIndex], layers[i]), bytes })),
          );
          this.progress.add(phase, decodedTokens);
        }
      },
    );
    return (one, layer) => residuals.get(keyAt(one, layer));
  }

  /** Drops what is left of its estimate, which counts on the longest answers. */
  endPhase(phase: string): void {
    this.progress.end(phase);
  }

  private key(kind: string, said: Said, ...more: unknown[]): string {
    // `literal` is part of the keys in stored logs.
    return keyFor(kind, this.connection.info.fingerprint, { ...wirePrompt(said), literal: true }, ...more);
  }

  private logged<T>(key: string): T {
    const value = this.logs().texts.get<T>(key);
    if (value === undefined) throw new FaithSteerError("The server ended a call with a text unanswered.");
    return value;
  }

  private async score(
    phase: string,
    client: SteeringServiceClient,
    options: CallOptions,
    request: DeepPartial<ScoreRequest>,
    interventions: Intervention[],
    read: { distribution?: boolean } = {},
  ): Promise<Pick<ScoreResponse, "scores">> {
    const { vectors, steerings } = toWire(interventions, this.connection.info.layerCount);
    const conditions = steerings.map((steering) => ({ steering, ...read }));
    const scores: ScoreResponse["scores"] = [];
    for await (const response of client.score({ ...request, vectors, conditions, oneOff: true }, options)) {
      scores.push(...response.scores);
      this.progress.add(phase, response.decodedTokens);
    }
    return { scores };
  }

  /** Calls `fetch` for each distinct subject, with those of the interventions that the log lacks for it. */
  private fill<Subject extends Ask | Said>(
    phase: string,
    subjects: Subject[],
    interventions: Intervention[],
    keyAt: (subject: Subject, intervention: Intervention) => string,
    fetch: (
      client: SteeringServiceClient,
      options: CallOptions,
      subject: Subject,
      some: Intervention[],
    ) => Promise<void>,
  ): Promise<void> {
    const asked = new Set<string>();
    const isNew = (key: string): boolean =>
      this.logs().texts.get(key) === undefined && asked.size < asked.add(key).size;
    const calls = subjects.flatMap((subject) =>
      chunks(
        interventions.filter((one) => isNew(keyAt(subject, one))),
        PER_CALL,
      ).map((some) => ({ subject, some })),
    );
    return this.send(
      phase,
      calls,
      (client, options, { subject, some }) => fetch(client, options, subject, some),
      ({ subject }) => {
        return quoted("ask" in subject ? subject.ask.user : subject.user);
      },
    );
  }

  private send<Work>(
    phase: string,
    calls: Work[],
    fetch: (client: SteeringServiceClient, options: CallOptions, work: Work) => Promise<void>,
    nameOf: (work: Work) => string = () => "a text",
  ): Promise<void> {
    const call = (work: Work, signal: AbortSignal): Promise<void> =>
      this.connection
        .call((client, options) => fetch(client, options, work), signal)
        .catch((error) => {
          throw error instanceof FaithSteerError
            ? new FaithSteerError(`${phase}, ${nameOf(work)}: ${error.message}`)
            : error;
        });
    this.progress.add(phase, 0);
    return CallGroup.run((group) => group.send(calls.map((work) => (signal) => call(work, signal))));
  }
}
