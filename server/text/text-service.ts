import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";
import type { Identity } from "../access/identity.js";
import { limitEach } from "../access/limit-each.js";
import type { PreparedModel } from "../models/prepare-model.js";
import { assemble, type EncodedPrompt } from "./assemble.js";
import { type Pieces, readingPieces } from "./pieces.js";
import { type ChatPrompt, loadPromptEncoder, type PromptEncoder, PromptError } from "./prompt-encoder.js";
import { TextProcess } from "./text-process.js";
import { type TextWork, textWork } from "./text-work.js";

export interface TextCaller extends Identity {
  signal?: AbortSignal;
}

/** A model's encoder as the gRPC process uses it. A long text is refused early if it has more than `mostTokens` tokens. */
export interface TextService extends Omit<PromptEncoder, "draft" | "encode" | "tokenize"> {
  encode(prompt: ChatPrompt, labels: string[], mostTokens?: number): Promise<EncodedPrompt>;
  tokenize(text: string, mostTokens?: number): Promise<number[]>;
  /** The same service, with its work queued under this caller's name. */
  onBehalfOf(caller: TextCaller): TextService;
  stop(): Promise<void>;
}

type Call = <Step extends keyof TextWork>(
  step: Step,
  argument: Parameters<TextWork[Step]>[0],
) => Promise<ReturnType<TextWork[Step]>>;

// At worst, as on one unbroken word, tokenising takes about 16 µs for each character.
const SHORT_CHARACTERS = 4096;
// Few real prompts are longer than this.
const LONG_CHARACTERS = 65_536;

/**
 * Short, long and huge texts have separate queues, so a text never waits for a far longer one. The last two kinds are
 * tokenised in processes of their own, which start when they are first needed.
 */
export async function openTextService(model: PreparedModel, stallSeconds?: number): Promise<TextService> {
  const short = model.checkpointFolder ? await inThisProcess(model) : await inOwnProcess(model, stallSeconds);
  const [long, huge] = [0, 1].map(() => new TextProcess(model, stallSeconds, short.facts.digest));
  const lanes = [short, long, huge].map((lane) => ({ call: lane.call.bind(lane) as Call, inTurn: fairQueue() }));

  const onBehalfOf = (caller: TextCaller): TextService => {
    const run = (characters: number): Call => {
      const { call, inTurn } = lanes[Number(characters > SHORT_CHARACTERS) + Number(characters > LONG_CHARACTERS)];
      return (step, argument) => inTurn(caller, () => call(step, argument));
    };
    const tokenizeAll = async (texts: string[]): Promise<number[][]> => {
      const all: number[][] = [];
      for (const batch of batchesOf(texts)) all.push(...(await run(lengthOf(batch))("tokenize", batch)));
      return all;
    };
    const requireFit = async (text: string, most: number): Promise<void> => {
      if (text.length <= Math.max(most, SHORT_CHARACTERS)) return;
      const read = await run(text.length)("findOverflow", [text, most]);
      if (read === 0) return;
      throw new PromptError(`must have at most ${most} tokens (the context), got more in its first ${read} characters`);
    };
    return {
      ...short.facts,
      onBehalfOf,
      async encode(prompt, labels, mostTokens = Infinity) {
        const size = JSON.stringify([prompt, labels]).length;
        const draft = await run(size)("draft", [prompt, labels]);
        if ("problem" in draft) throw new PromptError(draft.problem);
        const [head, ...tails] = draft.parts;
        await requireFit(head + tails.reduce((a, b) => (b.length > a.length ? b : a)), mostTokens);
        return { text: draft.text, ...assemble(await tokenizeAll(draft.parts), labels, short.facts.bos) };
      },
      async tokenize(text, mostTokens = Infinity) {
        await requireFit(text, mostTokens);
        return (await tokenizeAll([text]))[0];
      },
      stop: async () => void (await Promise.all([short.stop(), long.stop(), huge.stop()])),
    };
  };
  return onBehalfOf({ client: "", owner: "" });
}

interface ShortLane {
  facts: Omit<PromptEncoder, "draft" | "encode" | "tokenize">;
  call: Call;
  stop(): Promise<void>;
}

async function inThisProcess(model: PreparedModel): Promise<ShortLane> {
  const encoder = await loadPromptEncoder(model);
  const work = textWork(() => encoder);
  const call = async (step: keyof TextWork, argument: never): Promise<unknown> => {
    // Other calls and the engine's steps get a turn between any two texts.
    await setImmediate();
    return work[step](argument);
  };
  return { facts: encoder, call: call as Call, stop: async () => {} };
}

async function inOwnProcess(model: PreparedModel, stallSeconds?: number): Promise<ShortLane> {
  const child = new TextProcess(model, stallSeconds);
  const { facts, pieces } = await child.start();
  return {
    facts: { ...facts, ...readingPieces(pieces as Pieces) },
    call: child.call.bind(child) as Call,
    stop: () => child.stop(),
  };
}

/** Runs one piece of work at a time. Clients take turns, and so do the owners within a client. */
function fairQueue(): <T>(caller: TextCaller, work: () => Promise<T>) => Promise<T> {
  const [ofOwner, ofClient, ofAll] = [limitEach(1), limitEach(1), pLimit(1)];
  return ({ owner, client, signal }, work) =>
    ofOwner(owner, () =>
      ofClient(client, () =>
        ofAll(() => {
          signal?.throwIfAborted();
          return work();
        }),
      ),
    );
}

const lengthOf = (texts: string[]): number => texts.reduce((total, { length }) => total + length, 0);

/** Groups neighbours while the group stays short. A long text is a group by itself. */
function batchesOf(texts: string[]): string[][] {
  const batches: string[][] = [];
  for (const text of texts) {
    const last = batches.at(-1);
    if (last && lengthOf(last) + text.length <= SHORT_CHARACTERS) last.push(text);
    else batches.push([text]);
  }
  return batches;
}
