import { ClientError, Status } from "nice-grpc";
import { FinishReason, Role } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Connection } from "../connection/connection.js";
import { type Chat, ChatRefusal, type ChatReply } from "./chat.js";

/** The unsteered model of a FaithSteer server, as a `Chat`. */
export function servedChat(connection: Connection): Chat {
  return ({ system, history = [], user }, sampling) => {
    const turns = history.map(({ role, text }) => ({
      role: role === "user" ? Role.ROLE_USER : Role.ROLE_ASSISTANT,
      text,
    }));
    const request = { prompt: { text: { system, history: turns, user } }, ...sampling };
    return connection.call(async (client, options): Promise<ChatReply> => {
      const reply = { text: "", isCutOff: false };
      try {
        for await (const { text, finishReason } of client.generate(request, options)) {
          reply.text += text;
          reply.isCutOff = finishReason === FinishReason.FINISH_REASON_LENGTH;
        }
      } catch (error) {
        const isRefused = error instanceof ClientError && error.code === Status.INVALID_ARGUMENT;
        throw isRefused ? new ChatRefusal(error.details) : error;
      }
      return reply;
    });
  };
}
