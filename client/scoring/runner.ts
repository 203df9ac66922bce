import { setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import { FaithSteerError } from "../base/errors.js";
import { groupBy } from "../base/records.js";
import type { Connection } from "../connection/connection.js";
import type { ModelInfo } from "../connection/replica.js";
import { keyOf } from "../interventions/intervention.js";
import type { Order, Pass } from "./passes.js";
import { interleave, kindOf, passesFor } from "./passes.js";
import type { NamedPrompt, Prompt, Tokenizer } from "./prompts.js";

/** A model that can be read. The result of `read` gives one of the wants, for each of the order's prompts. */
export interface Model {
  info: ModelInfo;
  read(order: Order): Promise<<T>(want: string) => T[]>;
  render(prompts: NamedPrompt[]): Promise<Prompt[]>;
}

/** Where passes go: to the servers, or into the plan of a dry run. */
export interface Outlet {
  has(prompt: string, name: string): boolean;
  get(prompt: Prompt, name: string, standIn: (serial: number) => unknown): unknown;
  /**
   * Gives a promise for each pass. After `signal` is aborted, they all settle soon. `phases` are those of the round's
   * orders, including the orders that need no pass.
   */
  send(connection: Connection, passes: Pass[], signal: AbortSignal, phases: string[]): Promise<void>[];
}

interface Waiting {
  tokenizer: Tokenizer;
  order: Order;
  resolve(values: Awaited<ReturnType<Model["read"]>>): void;
  reject(error: unknown): void;
}

/**
 * Collects orders and answers them in rounds. A round has all that was ordered since the last one, so the stages can
 * ask for one thing at a time and still share prompts and fill the engine's steps. A round starts only when the last
 * one has ended, so what is sent together never depends on timing.
 */
export class Runner {
  private readonly waiting: Waiting[] = [];
  private readonly ended = new AbortController();
  private running?: Promise<void>;

  constructor(private readonly outlet: Outlet) {
    // Every call to a judge's endpoint listens for the end.
    setMaxListeners(0, this.ended.signal);
  }

  modelOf(tokenizer: Tokenizer): Model {
    return {
      info: tokenizer.connection.info,
      render: async (prompts) => (await tokenizer.tokenize([prompts]))[0],
      read: (order) =>
        new Promise((resolve, reject) => {
          this.ended.signal.throwIfAborted();
          this.waiting.push({ tokenizer, order, resolve, reject });
          this.running ??= this.run();
        }),
    };
  }

  /** Settles when nothing is ordered any more. */
  async idle(): Promise<void> {
    await setImmediate();
    await this.running;
  }

  get signal(): AbortSignal {
    return this.ended.signal;
  }

  /** Cancels what is left. Once it has settled, no call is running, so nothing more is logged. */
  async close(): Promise<void> {
    this.ended.abort();
    await this.running;
  }

  private async run(): Promise<void> {
    for (await setImmediate(); this.waiting.length > 0; await setImmediate()) {
      // Two engines on the same cores slow each other many times over, so the models take turns.
      const tokenizers = this.waiting.map(({ tokenizer }) => tokenizer);
      for (const own of groupBy(this.waiting.splice(0), ({ tokenizer }) => [tokenizers.indexOf(tokenizer)])) {
        await this.answer(own).catch((error) => this.ended.abort(error));
        if (this.ended.signal.aborted) for (const { reject } of own) reject(this.ended.signal.reason);
      }
    }
    this.running = undefined;
  }

  private async answer(waiting: Waiting[]): Promise<void> {
    const [{ tokenizer }] = waiting;
    const { connection } = tokenizer;
    this.ended.signal.throwIfAborted();
    const tokenized = await tokenizer.tokenize(waiting.map(({ order }) => order.prompts));
    const orders = waiting.map(({ order }, index) => ({ ...order, prompts: tokenized[index] }));
    const passes = interleave(passesFor(orders, (prompt, name) => this.outlet.has(prompt, name)));
    for (const pass of passes) requireRoom(pass, connection.info);
    const phases = orders.map(({ phase }) => phase);
    const sent = this.outlet.send(connection, passes, this.ended.signal, phases);
    const settled = sent.map((pass) => pass.catch((error) => this.ended.abort(error)));

    // An order can rest on any earlier pass, so it is answered when all passes up to the last of its kind have ended.
    const ends = new Map(passes.map((pass, index) => [kindOf(pass), index]));
    const byEnd = groupBy([...orders.keys()], (index) => [ends.get(kindOf(orders[index]))]);
    const endOf = ([index]: number[]): number => ends.get(kindOf(orders[index])) ?? passes.length;
    for (const indices of byEnd.sort((a, b) => endOf(a) - endOf(b))) {
      await Promise.all(settled.slice(0, endOf(indices) + 1));
      for (const index of this.ended.signal.aborted ? [] : indices) {
        const { reading, prompts, intervention } = orders[index];
        waiting[index].resolve(<T>(want: string) => {
          const name = reading.nameOf(keyOf(intervention), want);
          const { width } = connection.info;
          return prompts.map(
            (prompt) => this.outlet.get(prompt, name, (serial) => reading.standIn(want, prompt, width, serial)) as T,
          );
        });
      }
      // What these answers lead to is ordered before what the next ones do, however soon those arrive.
      await setImmediate();
    }
  }
}

function requireRoom({ prompts, reading: { adds = 0 } }: Pass, { limits }: ModelInfo): void {
  const long = prompts.find(({ tokenized }) => tokenized.tokens.length + adds > limits.promptTokens);
  if (!long) return;
  const [what, fix] = adds > 1 ? ["the prompt and its answer", "lower --max-tokens, "] : ["the prompt", ""];
  throw new FaithSteerError(
    `${long.name}: ${what} must have at most ${limits.promptTokens} tokens (the context), got ` +
      `${long.tokenized.tokens.length + adds}. Nothing is truncated: ${fix}shorten the item, or raise --context if the model allows.`,
  );
}
