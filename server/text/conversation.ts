export interface ToolCall {
  id: string;
  name: string;
  arguments: Record<string, unknown>;
}

export interface Turn {
  role: "user" | "assistant" | "tool";
  content: string;
  name?: string;
  toolCalls?: ToolCall[];
  toolCallId?: string;
}

export interface Conversation {
  system?: string;
  /** The turns before `user`. */
  history?: Turn[];
  /** The last turn, unless the history ends with the turn to answer. */
  user?: string;
  /** OpenAI's definitions of the tools that the model may call. */
  tools?: object[];
}

/** A message as chat templates expect it. */
export type Message = { role: string; content: string } & Record<string, unknown>;

export function turnsOf({ history = [], user }: Conversation): Turn[] {
  return user === undefined ? history : [...history, { role: "user", content: user }];
}

/** Templates ask whether a message has a field, so absent fields are left out. */
export function messageOf({ role, content, name, toolCalls, toolCallId }: Turn): Message {
  const calls = toolCalls?.map(({ id, ...called }) => ({ id, type: "function", function: called }));
  return {
    ...{ role, content },
    ...(name && { name }),
    ...(calls?.length && { tool_calls: calls }),
    ...(toolCallId && { tool_call_id: toolCallId }),
  };
}

export const usesTools = ({ role, toolCalls }: Turn): boolean => role === "tool" || Boolean(toolCalls?.length);

/** Writes each turn's calls into its text. */
export function withCallsInText(turns: Turn[], write: (call: ToolCall) => string): Turn[] {
  return turns.map(({ toolCalls = [], ...turn }) => ({
    ...turn,
    content: [turn.content, ...toolCalls.map(write)].filter(Boolean).join("\n"),
  }));
}

/** Tells of calls and results in plain user and assistant turns, for a template that has no place for them. */
export function withToolsInWords(turns: Turn[]): Turn[] {
  const names = new Map(turns.flatMap(({ toolCalls = [] }) => toolCalls.map(({ id, name }) => [id, name])));
  const told = withCallsInText(turns, (call) => `I call the tool ${call.name} with ${JSON.stringify(call.arguments)}.`);
  const plain: Turn[] = [];
  for (const [index, turn] of told.entries()) {
    const { role, content, name = names.get(turn.toolCallId ?? "") } = turn;
    const own: Turn =
      role === "tool" ? { role: "user", content: `The result of ${name ?? "the tool"}: ${content}` } : turn;
    const last = plain.at(-1);
    // Many templates require the roles to alternate.
    const joins = last?.role === own.role && (role === "tool" || turns[index - 1].role === "tool");
    if (joins) last.content += `\n\n${own.content}`;
    else plain.push(own);
  }
  return plain;
}

/** Starts a turn with its speaker's name where several speakers have its role, since the model could not tell them apart. */
export function withNamesInText(turns: Turn[]): Turn[] {
  const speakersOf = (role: Turn["role"]): number =>
    new Set(turns.flatMap((turn) => (turn.role === role && turn.name) || [])).size;
  const speakers = { user: speakersOf("user"), assistant: speakersOf("assistant"), tool: 0 };
  return turns.map((turn) =>
    turn.name && speakers[turn.role] > 1 ? { ...turn, content: `${turn.name}: ${turn.content}` } : turn,
  );
}
