import { createRequire } from "node:module";
import pLimit from "p-limit";
import { Child, EngineExitError } from "../engine/child.js";
import type { PreparedModel } from "../models/prepare-model.js";
import { readingPieces } from "./pieces.js";
import {
  type ChatPrompt,
  type EncodedPrompt,
  loadPromptEncoder,
  type PromptEncoder,
  PromptError,
} from "./prompt-encoder.js";
import type { TextMethods } from "./text-main.js";

/** A model's encoder as the gRPC process uses it. */
export interface TextService extends Omit<PromptEncoder, "encode" | "tokenize"> {
  encode(prompt: ChatPrompt, labels: string[]): Promise<EncodedPrompt>;
  tokenize(text: string): Promise<number[]>;
  stop(): Promise<void>;
}

export async function openTextService(model: PreparedModel, stallSeconds?: number): Promise<TextService> {
  if (!model.checkpointFolder) return inOwnProcess(model, stallSeconds);
  const encoder = await loadPromptEncoder(model);
  return {
    ...encoder,
    encode: async (prompt, labels) => encoder.encode(prompt, labels),
    tokenize: async (text) => encoder.tokenize(text),
    stop: async () => {},
  };
}

async function inOwnProcess(model: PreparedModel, stallSeconds?: number): Promise<TextService> {
  let child: Child<TextMethods> | undefined;
  let isStopped = false;
  const start = async (): Promise<ReturnType<TextMethods["load"]>> => {
    const fresh = new Child<TextMethods>(
      "tokenizer",
      createRequire(import.meta.url).resolve("#text-main"),
      {},
      stallSeconds,
    );
    child = fresh;
    try {
      return await fresh.watchdog.learnFrom(() => fresh.call("load", model), false);
    } catch (error) {
      child = undefined;
      await fresh.stop();
      throw error;
    }
  };
  // One text at a time, so that a death is laid at the right one. It may have had another cause, so each has two tries.
  const inTurn = pLimit(1);
  const ask = <T>(call: (running: Child<TextMethods>) => Promise<T>): Promise<T> =>
    inTurn(async () => {
      for (let tries = 1; ; tries++) {
        if (!child) await start();
        try {
          return await call(child as Child<TextMethods>);
        } catch (error) {
          if (!(error instanceof EngineExitError) || isStopped) throw error;
          child = undefined;
          if (tries === 2) throw new PromptError(`llama.cpp's tokenizer cannot read this text. ${error.message}`);
        }
      }
    });

  const { facts, pieces } = await start();
  return {
    ...facts,
    ...readingPieces(pieces),
    async encode(prompt, labels) {
      const encoded = await ask((running) => running.call("encode", [prompt, labels]));
      if ("problem" in encoded) throw new PromptError(encoded.problem);
      return encoded;
    },
    tokenize: (text) => ask((running) => running.call("tokenize", text)),
    async stop() {
      isStopped = true;
      await child?.stop();
    },
  };
}
