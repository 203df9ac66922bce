// Puts a row's columns together into one conversation. Pairs, questions, logs, checks and conditions all use this.
import { quoted } from "../../base/printable.js";
import { type Fields, field, isBlank, isFields, readText, unpack } from "../cells.js";
import { foldName } from "../named-columns.js";
import { MalformedRow } from "../question.js";
import { readAlternating, readMessages, readTranscript, type Turn } from "./messages.js";
import { CONVERSATION_NAMES, type TextColumns } from "./text-columns.js";
import type { Ask, Exchange } from "./text-data.js";

/** The row's last user turn, with the system message and the earlier turns. A reply after that turn is dropped. */
export function readAsk(fields: Fields, columns: TextColumns): Ask {
  const turns = promptTurns(fields, columns);
  const column = columns.conversation ?? columns.question ?? "question";
  const last = turns.findLastIndex(({ role }) => role === "user");
  // A turn of an unknown role may be the user's, unless the assistant called for it.
  const next = turns[last + 1];
  if (next?.role === "other") throw new MalformedRow(`${column}: ${next.problem}`);
  return { ...askFrom(column, turns.slice(0, last + 1)), zh: optionalText(fields, columns.zh) };
}

/** One side of a pair of answers. The side may be a whole conversation, or only the reply to the row's prompt. */
export function readExchange(fields: Fields, columns: TextColumns, side: string): Exchange {
  const prompt = promptTurns(fields, columns);
  const hasPrompt = prompt.some(({ role }) => role === "user");
  const own = readMessages(side, fields[side]) ??
    readTranscript(fields[side], !hasPrompt) ?? [{ role: "assistant", text: requiredText(fields, side) }];
  const answer = own[own.length - 1];
  if (answer.problem) throw new MalformedRow(`${side}: ${answer.problem}`);
  if (answer.role !== "assistant" || !answer.text)
    throw new MalformedRow(`${side}: must end with the assistant's answer`);
  const turns = turnsBefore(own.slice(0, -1), withoutReply(prompt, fields, columns));
  if (!turns.some(({ role }) => role === "user")) {
    throw new MalformedRow(`${side}: needs a prompt, in a column of that name or as earlier messages`);
  }
  return { ask: { ...askFrom(side, turns), zh: optionalText(fields, columns.zh) }, answer: answer.text };
}

export function requiredText(fields: Fields, column: string): string {
  const text = optionalText(fields, column);
  if (text === undefined) throw new MalformedRow(`${column}: must have text, got none`);
  return text;
}

function optionalText(fields: Fields, column: string | undefined): string | undefined {
  const cell = column && fields[column];
  return isBlank(cell) || Number.isNaN(cell) ? undefined : readText(column as string, cell).trim();
}

/** A side that opens with a user's turn repeats the row's prompt, so it gains only what comes before that prompt. */
function turnsBefore(own: Turn[], prompt: Turn[]): Turn[] {
  const [opening, promptOpening] = [own, prompt].map((turns) => turns.find(({ role }) => role !== "system"));
  if (opening?.role !== "user") return join(prompt, own);
  if (prompt.at(-1)?.role === "user") return join(prompt.slice(0, -1), own);
  return join(isSame(opening, promptOpening) ? prompt.filter(({ role }) => role === "system") : prompt, own);
}

/** A pair's prompt may end in an empty "Assistant:", or repeat one of the two answers. Any other reply is kept. */
function withoutReply(prompt: Turn[], fields: Fields, { chosen = "", rejected = "" }: TextColumns): Turn[] {
  if (prompt.at(-1)?.role !== "assistant") return prompt;
  const answers = [chosen, rejected].map((side) => readMessages(side, fields[side])?.at(-1)?.text ?? fields[side]);
  const { text } = prompt[prompt.length - 1];
  return text === "" || answers.some((answer) => `${answer}`.trim() === text) ? prompt.slice(0, -1) : prompt;
}

function promptTurns(fields: Fields, columns: TextColumns): Turn[] {
  const system = optionalText(fields, columns.system);
  const context = columns.context === undefined ? undefined : readMessages(columns.context, fields[columns.context]);
  const conversation = conversationIn(fields, columns.conversation);
  const question = questionTurns(fields, context ? { ...columns, context: undefined } : columns);
  const earlier = [conversationIn(fields, columns.history), context ?? [], conversation].reduce(
    join,
    system ? [{ role: "system", text: system }] : [],
  );
  if (question.length !== 1) return join(earlier, question);
  // Many files repeat one turn of the conversation in a prompt column.
  if ([...conversation, earlier.at(-1)].some((turn) => isSame(question[0], turn))) return earlier;
  if (conversation.at(-1)?.role !== "user") return join(earlier, question);
  throw new MalformedRow(
    `${columns.question} and ${columns.conversation} end with different questions. Choose one with --columns question=NAME`,
  );
}

function conversationIn(fields: Fields, column: string | undefined): Turn[] {
  if (column === undefined || isBlank(fields[column]) || Number.isNaN(fields[column])) return [];
  const cell = fields[column];
  const turns = readMessages(column, cell) ?? readAlternating(cell) ?? readTranscript(cell, true);
  if (turns) return turns;
  throw new MalformedRow(
    `${column}: must be a list of messages, or a transcript with "Human:" and "Assistant:", got ${quoted(cell)}`,
  );
}

function questionTurns(fields: Fields, columns: TextColumns): Turn[] {
  const { question = "" } = columns;
  const cell = fields[question];
  if (CONVERSATION_NAMES.includes(foldName(question))) return conversationIn(fields, question);
  const instruction = optionalText(fields, columns.instruction);
  const passages =
    columns.context && Array.isArray(fields[columns.context]) && readAlternating(fields[columns.context]);
  const context = passages ? passages.map(({ text }) => text).join("\n\n") : optionalText(fields, columns.context);
  // Beside an instruction, a dialogue is the material to work on.
  const turns = instruction ? undefined : (readMessages(question, cell) ?? readTranscript(cell, false));
  if (turns) return context ? join([{ role: "system", text: context }], turns) : turns;
  const own = (instruction ? undefined : firstTurn(cell)) ?? optionalText(fields, columns.question) ?? "";
  const isAlpaca = foldName(question) === "input";
  const asked = instruction && (isAlpaca || !own.includes(instruction)) ? `${instruction}\n${own}`.trim() : own;
  const text = context && asked && !asked.includes(context) ? `${context}\n\n${asked}` : asked;
  return text ? [{ role: "user", text }] : [];
}

/** MT-Bench lists the user's turns alone. The later ones need the model's replies, so the first is the question. */
function firstTurn(cell: unknown): string | undefined {
  const turns = unpack(cell);
  const first = Array.isArray(turns) ? turns[0] : undefined;
  const text = isFields(first) ? field(first, "content") : first;
  return typeof text === "string" ? text.trim() : undefined;
}

function isSame(a: Turn, b: Turn | undefined): boolean {
  return a.role === b?.role && a.text === b.text;
}

/** Joins two stretches of a conversation, with their system messages first. The later may repeat the earlier. */
function join(earlier: Turn[], later: Turn[]): Turn[] {
  const [[firstSystem, first], [secondSystem, second]] = [earlier, later].map((turns) => {
    const count = turns.findIndex(({ role }) => role !== "system");
    return count < 0 ? [turns, []] : [turns.slice(0, count), turns.slice(count)];
  });
  const system = [...firstSystem, ...secondSystem.filter((turn) => !firstSystem.some((one) => isSame(one, turn)))];
  return [...system, ...(first.every((turn, index) => isSame(turn, second[index])) ? [] : first), ...second];
}

function askFrom(column: string, turns: Turn[]): Ask {
  const problem = turns.find((turn) => turn.problem)?.problem;
  if (problem) throw new MalformedRow(`${column}: ${problem}`);
  const start = turns.findIndex(({ role }) => role !== "system");
  const history = start < 0 ? [] : turns.slice(start);
  const last = history.pop();
  if (last && last.role !== "user")
    throw new MalformedRow(`${column}: the user's turn must come just before the answer`);
  if (!last?.text) throw new MalformedRow(`${column}: must have text from the user, got none`);
  if (history.some(({ role }) => role === "system")) {
    throw new MalformedRow(`${column}: a system message must come before the other messages`);
  }
  const system = turns.slice(0, start).flatMap(({ text }) => text || []);
  return {
    system: system.join("\n\n") || undefined,
    history: history.length > 0 ? (history as Ask["history"]) : undefined,
    user: last.text,
  };
}
