import pLimit from "p-limit";
import { getOrAdd } from "../base/records.js";
import type { Chat, ChatReply } from "../endpoint/chat.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { Lab } from "../readouts/readout.js";
import { keyFor } from "../scoring/log.js";
import type { Store } from "../scoring/sender.js";
/** An outside model whose answers are logged, so that a run resumes. A dry run has no `log`, and asks it nothing. */
export function logged(endpoint: Endpoint, log: Store | undefined, warn: (message: string) => void): Lab["outsider"] {
  const { url, model } = endpoint;
  const limit = pLimit(8);
  const asked = new Map<string, Promise<ChatReply>>();
  const chat: Chat = async ({ system, history, user }, sampling) => {
    if (!log) return { text: "An answer.", isCutOff: false };
    const key = keyFor("endpoint", url, model, system, history, user, sampling);
    if (log.has(key, "answer")) return log.get(key, "answer");
    return getOrAdd(asked, key, async () => {
      const { text, isCutOff } = await limit(() => endpoint.chat({ system, history, user }, sampling));
      for (const adjustment of endpoint.adjustments()) warn(`${model}: ${adjustment}`);
      log.add({ key }, [["answer", { text, isCutOff }]]);
      return { text, isCutOff };
    });
  };
  return { url, model, chat };
}
