import { type DeepPartial, Region, Role, type TextPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { WireSteering } from "../steering/vector-files.js";
import type { Ask } from "../upstream.js";

/**
 * An answer that was written steered is read unsteered in the next turn, so the cache does not hold it. This has the
 * server read it while the user does. A request with no earlier answer is left alone, since most have no second turn.
 */
export function readAhead(ask: Ask, conversation: DeepPartial<TextPrompt>, wire: WireSteering, answer: string): void {
  const { history = [], prefill = "" } = conversation;
  const isChat = history.some(({ role }) => role === Role.ROLE_ASSISTANT);
  if (!isChat || wire.steering.every(({ region }) => region === Region.REGION_ALL)) return;
  const turns = [...history, { role: Role.ROLE_ASSISTANT, text: prefill + answer }];
  const prompt = { text: { ...conversation, history: turns, user: "?", prefill: "" } };
  const reading = ask("messages", async (client, options) => {
    for await (const _ of client.generate({ ...wire, prompt, maxTokens: 1 }, options));
  });
  // If it fails, the next turn reads the answer itself.
  reading.catch(() => {});
}
