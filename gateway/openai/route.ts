import type { ToolFormat } from "../../server/text/tool-format.js";
import type { ServedVector } from "../steering/vector-files.js";
import type { TextsOf } from "../token-texts.js";
import type { Ask, ModelInfo } from "../upstream.js";

/** What the routes know from the start. */
export interface Served {
  info: ModelInfo;
  vectors: ServedVector[];
  textsOf: TextsOf;
  /** The text with which the template opens an answer. */
  opening: string;
  /** How the model writes tool calls, if its template supports them. */
  toolFormat?: ToolFormat;
}

/** One request that has been admitted. */
export interface Exchange {
  body: unknown;
  ask: Ask;
  /** For work that goes on after the reply has ended. */
  askLater: Ask;
  /** Sends an event, which makes the reply a stream. */
  emit(event: object): void;
  countTokens(kind: "prompt" | "completion", tokens: number): void;
}

/** Gives the reply's body, or nothing after a stream. */
export type Route = (exchange: Exchange) => Promise<object | undefined>;
