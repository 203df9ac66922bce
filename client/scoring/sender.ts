import { setMaxListeners } from "node:events";
import { bytesToFloats } from "../../proto/float32.js";
import { FaithSteerError } from "../base/errors.js";
import { sum } from "../base/numbers.js";
import { chunks } from "../base/records.js";
import type { Attempt, Connection } from "../connection/connection.js";
import { keyOf } from "../interventions/intervention.js";
import { sizeOnWire, toWire } from "../interventions/to-wire.js";
import type { Log } from "./log.js";
import { keyFor } from "./log.js";
import { namingItems } from "./naming-items.js";
import type { Pass } from "./passes.js";
import type { Prompt } from "./prompts.js";
import type { Call, Condition } from "./readings.js";
import type { Outlet } from "./runner.js";

export type Store = Pick<Log, "has" | "get" | "add">;

/** For work that has no run folder. */
export function memoryStore(): Store {
  const kept = new Map<string, unknown>();
  return {
    has: (prompt, name) => kept.has(prompt + name),
    get: <T>(prompt: string, name: string) => kept.get(prompt + name) as T,
    add: ({ key }, values) =>
      values.map(([name, value]) => kept.set(key + name, value instanceof Uint8Array ? bytesToFloats(value) : value)),
  };
}

export interface ProgressSink {
  /** Hears what is about to be sent, and the phases of the round, some of which the log may have answered. */
  start(passes: Pass[], phases: string[]): void;
  add(phase: string, tokens: number): void;
}

const PROMPTS_PER_CALL = 32;
// A token takes at most 3 bytes on the wire, and the rest is slack for the framing.
const BYTES_PER_TOKEN = 4;
// A call's answers are logged when the last of them ends, and a distribution is large.
const CONDITIONS_FOR_ONE_PROMPT = 12;

/** Sends passes to the servers, in order and with no pause, and logs each answer as it arrives. */
export class Sender implements Outlet {
  private readonly transient = new Map<string, Float32Array>();

  constructor(
    private readonly log: Store,
    private readonly progress?: ProgressSink,
  ) {}

  has(prompt: string, name: string): boolean {
    return this.log.has(prompt, name);
  }

  get({ key }: Prompt, name: string): unknown {
    return this.transient.get(key + name) ?? this.log.get(key, name);
  }

  send(connection: Connection, passes: Pass[], signal: AbortSignal, phases: string[]): Promise<void>[] {
    this.transient.clear();
    this.progress?.start(passes, phases);
    let promptsAfter = sum(passes.map(({ prompts }) => prompts.length));
    const failed = new AbortController();
    const either = AbortSignal.any([signal, failed.signal]);
    setMaxListeners(0, either);
    return passes.map(async (pass) => {
      promptsAfter -= pass.prompts.length;
      const calls = callsFor(connection, pass, promptsAfter).map((call) => this.fetch(connection, call, either));
      await Promise.all(calls.map((call) => call.catch((error) => failed.abort(error))));
      either.throwIfAborted();
    });
  }

  /** Gets exactly one answer for each prompt. After a lost call, only the unanswered ones are sent again. */
  private async fetch(connection: Connection, pass: Pass, signal: AbortSignal): Promise<void> {
    const { reading, phase, conditions } = pass;
    const unanswered = new Set(pass.prompts);
    let sent = pass.prompts;
    const attempt: Attempt<void> = async (client, options, progressed) => {
      sent = [...unanswered];
      if (sent.length === 0) return;
      const { vectors, steerings } = toWire(
        conditions.map(({ intervention }) => intervention),
        connection.info.layerCount,
      );
      const request = {
        prompts: sent.map(({ tokenized, source }) => (reading.needsText ? { text: source } : { tokenized })),
        vectors,
        ...cacheHint(pass),
      };
      const wired = conditions.map(({ wants }, index) => ({ steering: steerings[index], wants }));
      for await (const reply of reading.send({ client, options, request, conditions: wired })) {
        const { promptIndex, decodedTokens, valueFor } = reply;
        if (valueFor) {
          const values = conditions.flatMap(({ intervention, wants }, index) =>
            wants.map((want): [string, unknown] => [reading.nameOf(keyOf(intervention), want), valueFor(index, want)]),
          );
          if (!reading.isTransient) this.log.add(sent[promptIndex], values);
          else
            for (const [name, bytes] of values)
              this.transient.set(sent[promptIndex].key + name, bytesToFloats(bytes as Uint8Array));
          unanswered.delete(sent[promptIndex]);
          progressed();
        }
        this.progress?.add(phase, decodedTokens);
      }
    };
    await connection.callInOrder(attempt, signal).catch((error) => namingItems(error, sent));
    if (unanswered.size > 0)
      throw new FaithSteerError(`The server ended a call with ${unanswered.size} items unanswered.`);
  }
}

/** Cuts a pass into calls that keep to the server's limits and, with the prompts after them, keep every server busy. */
function callsFor({ info, parallel }: Connection, pass: Pass, promptsAfter: number): Pass[] {
  const { reading, prompts, conditions } = pass;
  const { limits, width, layerCount } = info;
  const mostConditions = Math.min(
    { condition: 1, prompt: CONDITIONS_FOR_ONE_PROMPT, none: Infinity }[reading.single ?? "none"],
    limits.conditions,
  );
  // Vectors may fill half of a message, and so may the residuals of one prompt.
  const fits = (some: Condition[]): boolean => {
    const { steerings, bytes } = sizeOnWire(
      some.map(({ intervention }) => intervention),
      layerCount,
    );
    return (
      some.length <= mostConditions &&
      steerings <= limits.steerings &&
      Math.max(bytes, 4 * width * residualsIn(some)) <= limits.messageBytes / 2
    );
  };
  const parts: Condition[][] = [];
  for (const condition of conditions) {
    const last = parts.at(-1);
    if (last && fits([...last, condition])) last.push(condition);
    else parts.push([condition]);
  }
  const longest = prompts.reduce((most, { tokenized }) => Math.max(most, tokenized.tokens.length), 1);
  const residuals = Math.max(...parts.map(residualsIn)) * (reading.isTransient ? longest : 1);
  const mostPrompts = Math.min(
    reading.single === "prompt" ? 1 : PROMPTS_PER_CALL,
    limits.prompts,
    limits.messageBytes / 2 / (BYTES_PER_TOKEN * longest),
    limits.outputBytes / (4 * width * residuals),
  );
  const total = prompts.length + promptsAfter;
  const rounds = Math.ceil(total / (parallel * Math.max(1, Math.floor(mostPrompts))));
  const calls = Math.ceil((parallel * rounds * prompts.length) / total);
  const cacheGroup = pass.cacheGroup ?? (parts.length > 1 ? pass.phase : undefined);
  return chunks(prompts, Math.ceil(prompts.length / calls) || 1).flatMap((some) =>
    parts.map((part) => ({ ...pass, prompts: some, conditions: part, cacheGroup })),
  );
}

/** The name of a residual ends with its layer. */
function residualsIn(conditions: Condition[]): number {
  return conditions.flatMap(({ wants }) => wants.filter((want) => /\d$/.test(want))).length;
}

function cacheHint({ conditions, cacheGroup, isContinued }: Pass): Pick<Call["request"], "oneOff" | "cacheGroup"> {
  // Steering at all positions gives each condition a system prefix of its own, which later passes share.
  const hasOwnPrefixes = conditions.some(({ intervention }) => intervention.edits.some((e) => e.positions === "all"));
  if (hasOwnPrefixes || isContinued) return {};
  // A task's name can be of any length, and is not the server's business.
  return cacheGroup === undefined ? { oneOff: true } : { cacheGroup: keyFor(cacheGroup) };
}
