import { asJudged, type ModelInfo, type UserTurnMean } from "../../client/entry/model.js";
import { bytesToFloats } from "../../proto/float32.js";
import { type DeepPartial, Part, Role, type TextPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Ask } from "../upstream.js";
import { type Dose, toWire, type WireSteering } from "./vector-files.js";

export interface SteeredChat {
  /** With the system prompts that the vectors were judged with. */
  conversation: DeepPartial<TextPrompt>;
  wire: WireSteering;
  /** Whether each conditional vector acts, by its name. It is undefined if none has a condition. */
  fired?: Record<string, boolean>;
}

export async function steerChat(
  ask: Ask,
  info: ModelInfo,
  doses: Dose[],
  conversation: DeepPartial<TextPrompt>,
): Promise<SteeredChat> {
  const { system, edits, fired } = await asJudged(doses, conversation.system, userTurnMean(ask, conversation));
  const named = doses.flatMap(({ name }, index) => (fired[index] === undefined ? [] : [[name, fired[index]]]));
  return {
    conversation: { ...conversation, system },
    wire: toWire(edits, info),
    fired: named.length > 0 ? Object.fromEntries(named) : undefined,
  };
}

/** The tools are left out, since the condition was fitted and judged without any. */
function userTurnMean(ask: Ask, { history = [] }: DeepPartial<TextPrompt>): UserTurnMean {
  const last = history.findLastIndex(({ role }) => role === Role.ROLE_USER);
  const user = history[last]?.text;
  return async (system, layer) => {
    if (!user?.trim()) return undefined;
    const prompts = [{ text: { system, history: history.slice(0, last), user } }];
    const request = { prompts, layers: [layer], span: { part: Part.PART_LAST_USER_TURN } };
    return ask("messages", async (client, options) => {
      let mean: Float32Array | undefined;
      for await (const { activations } of client.capture(request, options))
        mean = bytesToFloats(activations[0].residuals[0]);
      return mean;
    });
  };
}
