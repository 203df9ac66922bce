import { z } from "zod";
import { type DeepPartial, Role, type TextPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { invalidField } from "../api-error.js";
import { byForm, fields, flag, ignored, listOf, only, text } from "./parse-body.js";

const MOST_MESSAGES = 2048;
const MOST_PARTS = 64;

const part = fields({ type: z.literal("text", 'must be "text"'), text });
const parts = listOf(part, 0, MOST_PARTS).transform((all) => all.map((one) => one.text).join("\n"));
const message = fields({
  role: z.enum(["system", "developer", "user", "assistant"], "must be system, developer, user or assistant"),
  content: byForm((value) => (Array.isArray(value) ? parts : text)),
  // Clients send a reply's message back as they got it.
  ...{ tool_calls: only([]), annotations: ignored, parsed: ignored },
  // Some releases of lm-eval add this.
  type: only("text"),
});

export const messageFields = {
  messages: listOf(message, 1, MOST_MESSAGES),
  /** As in vLLM: the last message is the start of the answer. */
  continue_final_message: flag.default(false),
};

type Messages = z.output<z.ZodObject<typeof messageFields>>;

/** No message can end its turn by spelling out a special token. */
export function toTextPrompt({ messages, continue_final_message: continues }: Messages): DeepPartial<TextPrompt> {
  const requireRole = (index: number, roles: string[], why: string): string => {
    const { role, content } = messages[index];
    if (roles.includes(role)) return content;
    throw invalidField(`messages[${index}].role`, `must be ${roles.join(" or ")} ${why}, got "${role}"`);
  };
  const last = messages.length - 1;
  const prefill = continues ? requireRole(last, ["assistant"], "with continue_final_message") : "";
  const asked = continues ? Math.max(0, last - 1) : last;
  const hint = continues ? "before the answer" : "in the last message, unless continue_final_message is true";
  const user = requireRole(asked, ["user"], hint);
  const first = messages.findIndex(({ role }) => role === "user" || role === "assistant");
  const system = messages.slice(0, first).map(({ content }) => content);
  const history = messages.slice(first, asked).map(({ role }, index) => ({
    role: role === "user" ? Role.ROLE_USER : Role.ROLE_ASSISTANT,
    text: requireRole(first + index, ["user", "assistant"], "once the conversation has begun"),
  }));
  return { system: first > 0 ? system.join("\n\n") : undefined, history, user, prefill };
}
