import { z } from "zod";
import { type DeepPartial, Role, type TextPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { invalidField } from "../api-error.js";
import { byForm, fields, flag, ignored, listOf, only, text } from "./parse-body.js";

const MOST_MESSAGES = 2048;
const MOST_PARTS = 64;
const MOST_CALLS = 128;
const ROLES = { user: Role.ROLE_USER, assistant: Role.ROLE_ASSISTANT, tool: Role.ROLE_TOOL };

const part = fields({ type: z.literal("text", 'must be "text"'), text });
const parts = listOf(part, 0, MOST_PARTS).transform((all) => all.map((one) => one.text).join("\n"));
// Clients send a reply's message back as they got it, with whatever their SDK has added to it.
const toolCall = fields({
  ...{ id: text, type: only("function"), index: ignored },
  function: fields({ name: text, arguments: text.default(""), parsed_arguments: ignored }),
});
const message = fields({
  role: z.enum(
    ["system", "developer", "user", "assistant", "tool"],
    "must be system, developer, user, assistant or tool",
  ),
  content: byForm((value) => (Array.isArray(value) ? parts : text)).optional(),
  name: text.optional(),
  tool_calls: listOf(toolCall, 0, MOST_CALLS).default([]),
  tool_call_id: text.optional(),
  ...{ annotations: ignored, parsed: ignored },
  // Some releases of lm-eval add this.
  type: only("text"),
});

export const messageFields = {
  messages: listOf(message, 1, MOST_MESSAGES),
  /** vLLM's way to say that the last message is the start of the answer, which is also the default here. */
  continue_final_message: flag.optional(),
  /** vLLM needs this to be false beside it. */
  add_generation_prompt: flag.optional(),
};

type Messages = z.output<z.ZodObject<typeof messageFields>>;

/** A last message from the assistant becomes the prefill, so the model continues it. */
export function toTextPrompt(
  { messages, continue_final_message, add_generation_prompt }: Messages,
  tools: object[] = [],
): DeepPartial<TextPrompt> {
  const requireRole = (index: number, roles: string[], where: string): void => {
    const { role } = messages[index];
    if (!roles.includes(role))
      throw invalidField(`messages[${index}].role`, `must be ${roles.join(" or ")} ${where}, got "${role}"`);
  };
  const last = messages.length - 1;
  const continues = continue_final_message ?? messages[last].role === "assistant";
  if (add_generation_prompt === continues)
    throw invalidField("add_generation_prompt", `must be ${!continues} for these messages, got ${continues}`);
  if (continues) requireRole(last, ["assistant"], "with continue_final_message");
  const asked = continues ? Math.max(0, last - 1) : last;
  requireRole(asked, ["user", "tool"], "just before the answer");
  const first = messages.findIndex(({ role }) => role in ROLES);
  for (const [index, { role, content, tool_calls }] of messages.entries()) {
    if (index > first) requireRole(index, Object.keys(ROLES), "once the conversation has begun");
    if (content === undefined && role !== "assistant")
      throw invalidField(`messages[${index}].content`, "must be a string, got nothing");
    if (tool_calls.length > 0 && (role !== "assistant" || index > asked)) {
      throw invalidField(
        `messages[${index}].tool_calls`,
        "must be in an assistant message that is followed by the tools' results",
      );
    }
  }
  const history = messages.slice(first, asked + 1).map(({ role, content, name, tool_calls, tool_call_id }) => ({
    ...{ role: ROLES[role as keyof typeof ROLES], text: content, name, toolCallId: tool_call_id },
    toolCalls: tool_calls.map(({ id, function: called }) => ({ id, name: called.name, arguments: called.arguments })),
  }));
  const system = messages.slice(0, first).map(({ content }) => content);
  return {
    system: first > 0 ? system.join("\n\n") : undefined,
    history,
    tools: tools.map((tool) => JSON.stringify(tool)),
    prefill: continues ? messages[last].content : "",
  };
}
