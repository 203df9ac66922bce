import { Role, type TextPrompt, type Turn as WireTurn } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Conversation, Turn } from "../text/conversation.js";
import { InvalidField, requireCount } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

const ROLES: Partial<Record<Role, Turn["role"]>> = {
  [Role.ROLE_USER]: "user",
  [Role.ROLE_ASSISTANT]: "assistant",
  [Role.ROLE_TOOL]: "tool",
};
// Real text has about four characters to a token. A text with far more is refused without being looked at.
const MOST_CHARACTERS_PER_TOKEN = 32;
// Templates walk a JSON value recursively.
export const DEEPEST_JSON = 64;

export function checkConversation(field: string, prompt: TextPrompt, model: ServedModel): Conversation {
  const { system, prefill, labels, history, tools } = prompt;
  const calls = history.flatMap(({ toolCalls }) => toolCalls);
  requireCount(`${field}.history`, history, 0, model.limits.promptTokens);
  requireCount(`${field}.history[].tool_calls`, calls, 0, model.limits.promptTokens);
  requireCount(`${field}.tools`, tools, 0, model.limits.promptTokens);
  const texts = [
    ...[system, prompt.user, prefill, ...labels, ...tools],
    ...history.flatMap(({ text, name, toolCallId }) => [text, name, toolCallId]),
    ...calls.flatMap(Object.values),
  ];
  requireShortText(field, texts.join(""), model);

  const turns = history.map((turn, index) => checkTurn(`${field}.history[${index}]`, turn));
  const endsWithTurnToAnswer = turns.length > 0 && turns.at(-1)?.role !== "assistant";
  const user = prompt.user === "" && endsWithTurnToAnswer ? undefined : prompt.user;
  return {
    system,
    history: turns,
    user,
    tools: tools.map((tool, index) => parseObject(`${field}.tools[${index}]`, tool)),
  };
}

export function requireShortText(field: string, { length }: string, { limits }: ServedModel): void {
  const most = MOST_CHARACTERS_PER_TOKEN * limits.promptTokens;
  if (length <= most) return;
  throw new InvalidField(
    field,
    `must have at most ${most} characters, for a context of ${limits.promptTokens} tokens, got ${length}`,
  );
}

function checkTurn(field: string, turn: WireTurn): Turn {
  const role = ROLES[turn.role];
  if (!role)
    throw new InvalidField(`${field}.role`, `must be ROLE_USER, ROLE_ASSISTANT or ROLE_TOOL, got ${turn.role}`);
  if (role !== "assistant" && turn.toolCalls.length > 0) {
    throw new InvalidField(
      `${field}.tool_calls`,
      `must be empty in a ${role} turn, got ${turn.toolCalls.length} entries`,
    );
  }
  const toolCalls = turn.toolCalls.map((call, index) => ({
    ...call,
    arguments: parseObject(`${field}.tool_calls[${index}].arguments`, call.arguments || "{}"),
  }));
  return { role, content: turn.text, name: turn.name || undefined, toolCalls, toolCallId: turn.toolCallId };
}

function parseObject(field: string, json: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (error) {
    throw new InvalidField(field, `must be a JSON object (${(error as Error).message})`);
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw new InvalidField(field, `must be a JSON object, got ${json.slice(0, 80)}`);
  }
  if (isDeeperThan(DEEPEST_JSON, value))
    throw new InvalidField(field, `must be nested at most ${DEEPEST_JSON} levels deep, got more`);
  return value as Record<string, unknown>;
}

export function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isDeeperThan(levels - 1, inner));
}
