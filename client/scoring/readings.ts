// The ways to read a model. Each says how to ask the server, and what a dry run puts in place of the answer.

import type { CallOptions } from "nice-grpc";
import { bytesToFloats } from "../../proto/float32.js";
import type { GenerateRequest } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import {
  type CaptureRequest,
  type DeepPartial,
  FinishReason,
  Part,
  SpanOutput,
  type Steering,
  type SteeringServiceClient,
  type Prompt as WirePrompt,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { randomDirection } from "../base/algebra.js";
import { range, sum } from "../base/numbers.js";
import type { Intervention } from "../interventions/intervention.js";
import { keyOf, UNSTEERED } from "../interventions/intervention.js";
import type { Prompt } from "./prompts.js";

/** One intervention, with the names of the values that are wanted under it. */
export interface Condition {
  intervention: Intervention;
  wants: string[];
}

/** One try at a call: every prompt under every condition. */
export interface Call {
  client: SteeringServiceClient;
  options: CallOptions;
  request: { prompts: DeepPartial<WirePrompt>[]; vectors: Uint8Array[]; oneOff?: boolean; cacheGroup?: string };
  conditions: { steering: Steering[]; wants: string[] }[];
}

/** A prompt's cost so far and, once it is answered, the value for each condition and want. */
export interface Reply {
  promptIndex: number;
  decodedTokens: number;
  valueFor?(condition: number, want: string): unknown;
}

export interface Reading {
  /** Only requests with the same name can share a call. */
  name: string;
  /** A value's name in the log. */
  nameOf(steering: string, want: string): string;
  /** How many tokens follow the prompt in each condition, at most. */
  adds?: number;
  /** A call can have only one of these. */
  single?: "prompt" | "condition";
  /** The server must be sent the text, since tokens do not show where a turn is. */
  needsText?: boolean;
  /** Its values are too large to log, and last only until the next round. */
  isTransient?: boolean;
  /** The server takes each prompt on from the block that it read last, so prompts share no tokens. */
  isResumed?: boolean;
  send(call: Call): AsyncIterable<Reply>;
  /** `serial` differs for each value of one dry run. */
  standIn(want: string, prompt: Prompt, width: number, serial: number): unknown;
}

export interface Written {
  text: string;
  tokens: number[];
  /** "length" means that the text is cut at the most tokens allowed. */
  finish: "end" | "stop" | "length";
  /** The likeliest tokens at each of its positions, where they were asked for. */
  alternatives?: { token: string; logprob: number }[][];
}

const bySteering = (steering: string, want: string): string => `${steering} ${want}`;
const layersIn = (wants: string[]): number[] => [...new Set(wants.map((want) => Number(want.split(" ").at(-1))))];
const standInResiduals = new Map<string, Float32Array>();

function standInResidual(want: string, _: Prompt, width: number): Float32Array {
  const key = `${want} ${width}`;
  if (!standInResiduals.has(key)) standInResiduals.set(key, randomDirection(width, key));
  return standInResiduals.get(key) as Float32Array;
}

/** Wants: "labels" for their log-probabilities, "mass" for option mass, and a layer for the last token's residual. */
export const LABELS: Reading = {
  name: "labels",
  nameOf: bySteering,
  async *send({ client, options, request, conditions: given }) {
    const conditions = given.map(({ steering, wants }) => {
      return { steering, optionMass: wants.includes("mass"), residualLayers: layersIn(wants).filter(Number.isFinite) };
    });
    for await (const { scores, ...reply } of client.score({ ...request, conditions }, options)) {
      const valueFor: Reply["valueFor"] = (index, want) => {
        const { logProbs, optionMass, residuals } = scores[index];
        return (
          { labels: logProbs, mass: optionMass }[want] ?? residuals[conditions[index].residualLayers.indexOf(+want)]
        );
      };
      yield { ...reply, valueFor };
    }
  },
  standIn: (want, prompt, width) =>
    ({ labels: prompt.labels.map(() => -Math.log(prompt.labels.length)), mass: 1 })[want] ??
    standInResidual(want, prompt, width),
};

/** Residuals. A want is "PLACE LAYER", where the place is that of a label, or 0 without any. */
function capturing(
  name: string,
  adds: number,
  how: Pick<DeepPartial<CaptureRequest>, "span" | "resumable"> = {},
): Reading {
  return {
    name,
    adds,
    isResumed: how.resumable,
    nameOf: (steering, want) => `${name} ${want}${steering === keyOf(UNSTEERED) ? "" : ` ${steering}`}`,
    single: "condition",
    async *send({ client, options, request, conditions: [{ wants, steering }] }) {
      const layers = layersIn(wants);
      for await (const { activations, ...reply } of client.capture({ ...request, layers, steering, ...how }, options)) {
        const at = ([place, layer]: number[]): Uint8Array => activations[place].residuals[layers.indexOf(layer)];
        yield { ...reply, valueFor: (_, want) => at(want.split(" ").map(Number)) };
      }
    },
    standIn: standInResidual,
  };
}

export const LABEL_RESIDUALS = capturing("label", 1);
export const LAST_RESIDUAL = capturing("last", 0);
export const ANSWER_MEAN = capturing("mean", 0, { span: { part: Part.PART_ANSWER } });

export const USER_TURN_MEAN: Reading = {
  ...capturing("user", 0, { span: { part: Part.PART_LAST_USER_TURN } }),
  needsText: true,
};
/** The residual of each token from the response's start on, one after another. */
export const TOKEN_RESIDUALS: Reading = {
  ...capturing("tokens", 0, {
    span: { part: Part.PART_RESPONSE, output: SpanOutput.SPAN_OUTPUT_RESIDUALS },
    resumable: true,
  }),
  isTransient: true,
};

/** The log-probability of each token of the prefill. */
export const CONTINUATION: Reading = {
  name: "continuation",
  nameOf: bySteering,
  async *send({ client, options, request, conditions }) {
    for await (const { scores, ...reply } of client.score({ ...request, conditions, continuation: {} }, options))
      yield { ...reply, valueFor: (index) => scores[index].tokens.map(({ logProb }) => logProb) };
  },
  standIn: (_, { tokenized }) => tokenized.tokens.slice(tokenized.responseStart + 1).map(() => -1),
};

/** The KL divergence from the unsteered model at the first token of the answer. */
export const DIVERGENCE: Reading = {
  name: "divergence",
  nameOf: bySteering,
  single: "prompt",
  async *send({ client, options, request, conditions: given }) {
    const conditions = [{ steering: [] }, ...given].map(({ steering }) => ({ steering, distribution: true }));
    for await (const { scores, ...reply } of client.score({ ...request, conditions }, options)) {
      const [base, ...steered] = scores.map(({ distribution }) => bytesToFloats(distribution));
      const valueFor = (index: number): number =>
        sum(base.map((own, i) => (own > -Infinity ? Math.exp(own) * (own - steered[index][i]) : 0)));
      yield { ...reply, valueFor };
    }
  },
  standIn: () => 0,
};

const FINISHES: Partial<Record<FinishReason, Written["finish"]>> = {
  [FinishReason.FINISH_REASON_STOP]: "stop",
  [FinishReason.FINISH_REASON_LENGTH]: "length",
};

/** A written answer. A want is the seed of its noise. */
export function writing(how: Pick<GenerateRequest, "maxTokens" | "temperature"> & Partial<GenerateRequest>): Reading {
  const name = `answer ${Object.values(how).join(" ")}`;
  return {
    name,
    adds: how.maxTokens,
    nameOf: (steering, seed) => `${steering} ${name} ${seed}`,
    single: "prompt",
    async *send({ client, options, request: { prompts, ...request }, conditions }) {
      const answers = conditions.flatMap(({ steering, wants }, index) =>
        wants.map((seed) => ({ steering, seed: Number(seed), index })),
      );
      const written = answers.map((): Written => ({ text: "", tokens: [], finish: "end" }));
      let unfinished = answers.length;
      for await (const response of client.generate({ ...how, ...request, prompt: prompts[0], answers }, options)) {
        const { answerIndex, finishReason, text, token, decodedTokens, logProb } = response;
        const own = written[answerIndex];
        own.text += text;
        if (finishReason !== FinishReason.FINISH_REASON_END) own.tokens.push(token);
        own.finish = FINISHES[finishReason] ?? "end";
        const likeliest = logProb?.alternatives.map((one) => ({ token: one.text, logprob: one.logProb }));
        if (likeliest) own.alternatives = [...(own.alternatives ?? []), likeliest];
        if (finishReason) unfinished--;
        const valueFor: Reply["valueFor"] = (index, seed) =>
          written[answers.findIndex((one) => one.index === index && one.seed === Number(seed))];
        yield { promptIndex: 0, decodedTokens, valueFor: unfinished === 0 ? valueFor : undefined };
      }
    },
    // As long as an answer can be, and unlike any other, so that reading it is counted in full.
    standIn(_want, _prompt, _width, serial): Written {
      const start = `${serial}`;
      const text = start + " a".repeat(Math.max(0, how.maxTokens - start.length));
      return { text, tokens: range(how.maxTokens), finish: "length", alternatives: [[{ token: "Yes", logprob: 0 }]] };
    },
  };
}
