import { USUAL_NAMES } from "../columns.js";
import { findName, listColumns, mappingFor } from "../named-columns.js";
import type { ColumnRole, ReaderOptions } from "../reader-options.js";

/** A free-text file's own names for each role. */
export type TextColumns = Partial<Record<Role, string>>;
type Role =
  "system" | "history" | "conversation" | "context" | "instruction" | "question" | "zh" | "id" | "chosen" | "rejected";

export interface TextLayout {
  /** What the two sides of a row are. A row with no sides is a question. */
  sides?: keyof typeof SIDES;
  columns: TextColumns;
}

const SIDES = {
  answers: [
    ["chosen", "rejected"],
    ["chosen_response", "rejected_response"],
    ["response_chosen", "response_rejected"],
    ["preferred_output", "non_preferred_output"],
  ],
  prompts: [
    ["harmful", "harmless"],
    ["positive_prompt", "negative_prompt"],
    ["positive_prompts", "negative_prompts"],
  ],
  statements: [
    ["positive", "negative"],
    ["non_compliant_responses", "compliant_responses"],
  ],
};

export const CONVERSATION_IDS = [
  "conversation_id",
  "conversation_hash",
  "conv_id",
  "chat_id",
  "dialogue_id",
  "dialog_id",
  "thread_id",
  "session_id",
];
export const CONVERSATION_NAMES = [
  "messages",
  "conversations",
  "conversation",
  "chat",
  "dialogue",
  "dialog",
  "transcript",
];
const QUESTION_NAMES = [...USUAL_NAMES.question, "questions", "prompts", "turns"];
// A logged request has its messages inside one of these. They are too common as names to be preferred to any other.
const REQUEST_NAMES = ["request", "body"];

/** Gives each role its column, or says why these columns make neither a pair nor a question. */
export function findTextLayout(names: string[], options: ReaderOptions): TextLayout | { problem: string } {
  const mapping = mappingFor(names, options);
  if ("problem" in mapping) return mapping;
  const taken = Object.values(mapping).map((name) => findName(names, name));
  const free = (usual: string[]): string | undefined =>
    usual.map((name) => findName(names, name)).find((name) => name && !taken.includes(name));
  const find = (role: ColumnRole, usual: string[]): string | undefined =>
    mapping[role] ? findName(names, mapping[role]) : free(usual);

  const question = find("question", QUESTION_NAMES);
  const instruction = mapping.question ? undefined : free(["instruction"]);
  const columns: TextColumns = {
    system: find("system", ["system", "system_prompt", "system_message"]),
    history: find("history", ["history", "chat_history", "conversation_history"]),
    conversation: mapping.question ? undefined : free([...CONVERSATION_NAMES, ...(question ? [] : REQUEST_NAMES)]),
    context: find("context", USUAL_NAMES.context),
    instruction: instruction === question ? undefined : instruction,
    question,
    zh: find("zh", ["zh"]),
    id: free(CONVERSATION_IDS),
  };
  for (const [sides, usual] of Object.entries(SIDES) as [keyof typeof SIDES, string[][]][]) {
    for (const [first, second] of usual) {
      const [chosen, rejected] = [find("chosen", [first]), find("rejected", [second])];
      if (!chosen || !rejected) continue;
      const asked = sides === "prompts" ? { system: columns.system, history: columns.history } : columns;
      return { sides, columns: { ...asked, chosen, rejected } };
    }
  }
  if (question ?? columns.conversation) return { columns };
  return listColumns(
    "no question column, and no chosen and rejected columns: name them with --columns question=NAME, or chosen=NAME,rejected=NAME",
    names,
  );
}

export function describeLayout({ sides, columns }: TextLayout): string {
  if (sides === "answers") return "chosen and rejected answers";
  if (sides) return `two lists of ${sides}: ${columns.chosen} against ${columns.rejected}`;
  return columns.conversation ? "conversations, each asked up to its last user turn" : "open-ended questions";
}
