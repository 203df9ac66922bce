import { z } from "zod";
import { FinishReason, type GenerateRequest } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { FaithSteerError, SettingError } from "../base/errors.js";
import type { Connection } from "../connection/connection.js";
import { type OpenQuestion, withSystem } from "../data/text/text-data.js";
import type { Intervention } from "../interventions/intervention.js";
import { toWire } from "../interventions/to-wire.js";
import { wirePrompt } from "../scoring/writer.js";

export interface Sampling
  extends Pick<GenerateRequest, "maxTokens" | "temperature" | "topK" | "topP" | "seed" | "stop"> {
  system?: string;
}

export interface Answer {
  text: string;
  /** "length" means that the text is cut at the most tokens allowed. */
  finish: "end" | "stop" | "length";
}

const uint32 = z
  .int()
  .min(0)
  .max(2 ** 32 - 1);

/** The bounds that do not depend on the model. */
export const samplingSchema = z.object({
  system: z.string().optional(),
  maxTokens: uint32.min(1).default(128),
  temperature: z.number().min(0).max(100).default(0),
  topK: uint32.default(0),
  topP: z.number().min(0).max(1).default(1),
  seed: uint32.default(0),
  stop: z.array(z.string().min(1)).default([]),
});

const FINISHES: Partial<Record<FinishReason, Answer["finish"]>> = {
  [FinishReason.FINISH_REASON_END]: "end",
  [FinishReason.FINISH_REASON_STOP]: "stop",
  [FinishReason.FINISH_REASON_LENGTH]: "length",
};

/** One whole answer. After a lost call it starts again, and its seed gives the same draws. */
export function answer(
  connection: Connection,
  { name, question, ...earlier }: OpenQuestion,
  intervention: Intervention,
  { system, ...sampling }: Sampling,
  signal: AbortSignal,
): Promise<Answer> {
  return connection
    .call(async (client, options) => {
      const { vectors, steerings } = toWire([intervention], connection.info.layerCount);
      const request = {
        prompt: {
          text: wirePrompt({
            ask: earlier.system
              ? withSystem({ ...earlier, user: question }, system)
              : { ...earlier, system, user: question },
          }),
        },
        steering: steerings[0],
        vectors,
      };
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
      if (!(error instanceof FaithSteerError)) throw error;
      // Only the server knows these bounds.
      const [, field, problem] = /^(max_tokens|stop)[^:]*: (.*)/s.exec(error.message) ?? [];
      if (field) throw new SettingError(field === "stop" ? field : "maxTokens", `${problem} (${name})`);
      throw new FaithSteerError(`${name}: ${error.message}`);
    });
}
