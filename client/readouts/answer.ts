import { FinishReason, type GenerateRequest } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { FaithSteerError } from "../base/errors.js";
import type { Connection } from "../connection/connection.js";
import type { OpenQuestion } from "../data/read-questions.js";
import type { Intervention } from "../interventions/intervention.js";
import { toWire } from "../interventions/to-wire.js";

export interface Sampling
  extends Pick<GenerateRequest, "maxTokens" | "temperature" | "topK" | "topP" | "seed" | "stop"> {
  system?: string;
}

export interface Answer {
  text: string;
  /** "length" means that the text is cut at the most tokens allowed. */
  finish: "end" | "stop" | "length";
}

const FINISHES: Partial<Record<FinishReason, Answer["finish"]>> = {
  [FinishReason.FINISH_REASON_END]: "end",
  [FinishReason.FINISH_REASON_STOP]: "stop",
  [FinishReason.FINISH_REASON_LENGTH]: "length",
};

/** One whole answer. After a lost call it starts again, and its seed gives the same draws. */
export function answer(
  connection: Connection,
  { name, question }: OpenQuestion,
  intervention: Intervention,
  { system, ...sampling }: Sampling,
  signal: AbortSignal,
): Promise<Answer> {
  return connection
    .call(async (client, options) => {
      const { vectors, steerings } = toWire([intervention], connection.info.layerCount);
      const request = { prompt: { text: { system, user: question } }, steering: steerings[0], vectors };
      let text = "";
      let finish: Answer["finish"] | undefined;
      for await (const response of client.generate({ ...request, ...sampling }, options)) {
        text += response.text;
        finish = FINISHES[response.finishReason];
      }
      if (!finish) throw new FaithSteerError("the server ended the answer without a reason");
      return { text, finish };
    }, signal)
    .catch((error) => {
      throw error instanceof FaithSteerError ? new FaithSteerError(`${name}: ${error.message}`) : error;
    });
}
