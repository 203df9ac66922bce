// Reads the turns of a conversation from one cell, in any of the forms that chat data comes in.
import { quoted } from "../../base/printable.js";
import { type Fields, field, isBlank, isFields, unpack } from "../cells.js";
import { foldName } from "../named-columns.js";
import { MalformedRow } from "../question.js";

export interface Turn {
  role: "system" | "user" | "assistant" | "other";
  text: string;
  /** Why the turn cannot be shown to a model. It matters only if the turn is kept. */
  problem?: string;
}

const ROLES: Record<Exclude<Turn["role"], "other">, string[]> = {
  system: ["system", "developer"],
  user: ["user", "human", "prompter", "customer"],
  assistant: ["assistant", "gpt", "chatgpt", "model", "bot", "chatbot", "ai", "agent"],
};
const ROLE_KEY = /^(role|from|speaker)$/i;
const CONTENT_KEY = /^(content|value|text|parts|message)$/i;
const STARTS_AS_MESSAGES = /^\s*\[?\s*\{\s*["'‘’“”](role|from|speaker|content|value)["'‘’“”]\s*:/i;
const NAMES_A_ROLE = /["'‘’“”](role|from|speaker)["'‘’“”]\s*:\s*["'‘’“”](system|user|human|assistant|gpt)["'‘’“”]/i;

export function isMessage(value: unknown): value is Fields {
  if (!isFields(value)) return false;
  const keys = Object.keys(value);
  return keys.some((key) => ROLE_KEY.test(key)) && keys.some((key) => CONTENT_KEY.test(key) || key === "tool_calls");
}

/** Returns the turns of a cell that holds messages, or undefined if it holds something else. */
export function readMessages(column: string, cell: unknown): Turn[] | undefined {
  const value = unpack(cell);
  if (typeof value === "string") {
    if (!STARTS_AS_MESSAGES.test(value) || !NAMES_A_ROLE.test(value)) return undefined;
    throw new MalformedRow(
      `${column}: looks like a list of messages, but is not valid JSON or Python: ${quoted(value)}`,
    );
  }
  // A logged request keeps its messages under a key, and Anthropic's has its system message beside them.
  if (isFields(value) && Array.isArray(value.messages)) {
    const system = isBlank(value.system) ? [] : [{ role: "system", content: value.system }];
    return readMessages(column, [...system, ...value.messages]);
  }
  const list = [value].flat().flatMap((one) => (isMessage(one) ? unzipped(one) : [one]));
  if (!list.some(isMessage)) return undefined;
  const turns = list.map(readMessage);
  // An answer may itself be JSON with such keys.
  return typeof cell === "string" && turns.every(({ role }) => role === "other") ? undefined : turns;
}

/** Arrow stores a list of messages as one list for each key. */
function unzipped(message: Fields): unknown[] {
  const [roles, contents] = [ROLE_KEY, CONTENT_KEY].map((key) => valueAt(message, key));
  if (!Array.isArray(roles) || !Array.isArray(contents)) return [message];
  return roles.map((role, index) => ({ role, content: contents[index] }));
}

function valueAt(message: Fields, key: RegExp): unknown {
  return Object.entries(message).find(([name, value]) => key.test(name) && value !== null)?.[1];
}

function roleNamed(name: unknown): Turn["role"] {
  const folded = typeof name === "string" ? foldName(name.normalize("NFKC")) : "";
  return (Object.keys(ROLES) as (keyof typeof ROLES)[]).find((role) => ROLES[role].includes(folded)) ?? "other";
}

function readMessage(message: unknown): Turn {
  if (!isMessage(message)) return { role: "other", text: "", problem: `${quoted(message)} is not a message` };
  const name = valueAt(message, ROLE_KEY);
  const role = roleNamed(name);
  const parts = [valueAt(message, CONTENT_KEY)].flat().map((part) => (isFields(part) ? field(part, "text") : part));
  const isText = parts.every((part) => typeof part === "string" || typeof part === "number");
  const callsTools = Array.isArray(message.tool_calls) && message.tool_calls.length > 0;
  if (role === "other")
    return { role, text: "", problem: `a role must be system, user or assistant, got ${quoted(name)}` };
  if (!isText || callsTools) return { role, text: "", problem: `the ${role}'s message has content that is not text` };
  return { role, text: parts.join("\n").trim() };
}

/**
 * Reads a transcript such as HH-RLHF's, whose turns start with "Human:" and "Assistant:". A plain prompt may quote a
 * dialogue, so a doubtful text is a transcript only if `isExpected`.
 */
export function readTranscript(cell: unknown, isExpected: boolean): Turn[] | undefined {
  if (typeof cell !== "string" || !/(human|user|assistant):/i.test(cell)) return undefined;
  // Where blank lines separate the turns, a name after a single line break belongs to a turn's own text.
  const separator = /### ?Human:/i.test(cell) ? "###" : /\n\nAssistant:/i.test(cell) ? "\n\n" : "\n";
  const marker = new RegExp(`(?:^|${separator}) ?(System|Human|User|Assistant):`, "i");
  const [preamble, ...pieces] = cell.trim().split(marker);
  const turns: Turn[] = [];
  for (let at = 0; at < pieces.length; at += 2)
    turns.push({ role: roleNamed(pieces[at]), text: pieces[at + 1].trim() });
  const last = turns.at(-1);
  if (!last || !turns.some(({ role }) => role === "user")) return undefined;
  if (isExpected) return preamble.trim() ? [{ role: "system", text: preamble.trim() }, ...turns] : turns;
  const awaitsAnswer = last.role === "assistant" && last.text === "";
  const endsWithQuestion = last.role === "user" && /^\s*Human:/i.test(cell);
  const hasTranscriptOpening = /^(\n\n|### ?)Human:/i.test(cell);
  return preamble === "" && (awaitsAnswer || endsWithQuestion || hasTranscriptOpening) ? turns : undefined;
}

/** Reads a list of texts, or of [user, assistant] pairs as LLaMA-Factory has, in which the speakers take turns. */
export function readAlternating(cell: unknown): Turn[] | undefined {
  const value = unpack(cell);
  const texts = Array.isArray(value) ? value.flat() : [undefined];
  if (!texts.every((text) => typeof text === "string")) return undefined;
  return texts.map((text, index) => ({ role: index % 2 === 0 ? "user" : "assistant", text: text.trim() }));
}
