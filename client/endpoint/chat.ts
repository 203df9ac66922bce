import { FaithSteerError } from "../base/errors.js";
import type { Ask } from "../data/text/text-data.js";

export interface ChatSampling {
  maxTokens: number;
  temperature?: number;
  seed?: number;
}

export interface ChatReply {
  text: string;
  /** The reply reached its token limit. */
  isCutOff: boolean;
}

/** Any model that answers a conversation: one behind an OpenAI-compatible endpoint, or one on a FaithSteer server. */
export type Chat = (ask: Ask, sampling: ChatSampling) => Promise<ChatReply>;

/** The model's server refused this one request, for example as too long. Other requests may still succeed. */
export class ChatRefusal extends FaithSteerError {}
