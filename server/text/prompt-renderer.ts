import { StartupError } from "../startup-error.js";
import { answerOpening } from "./answer-opening.js";
import { compileChatTemplate, type RenderChat } from "./chat-template.js";
import {
  type Conversation,
  messageOf,
  type Turn,
  turnsOf,
  usesTools,
  withCallsInText,
  withNamesInText,
  withToolsInWords,
} from "./conversation.js";
import type { ModelTokenizer } from "./model-tokenizer.js";
import { PromptError } from "./prompt-error.js";
import { unescapingShields, unshielded } from "./shield.js";
import { learnToolFormat } from "./tool-format.js";

export interface PromptRenderer {
  /** Gives the text up to where the model's answer starts. */
  render(conversation: Conversation): string;
  /**
   * A sample prompt, for templates whose prompts have changed since release 0.1.0. The fingerprint covers it, so that scores
   * stored under the earlier prompts are not reused.
   */
  amendedSample?: string;
}

const QUESTION = "Is this a question?";
const MARKER = "A text, to see whether the template keeps it.";

export function createPromptRenderer({
  chatTemplate,
  specialTokens,
}: Pick<ModelTokenizer, "chatTemplate" | "specialTokens">): PromptRenderer {
  if (!chatTemplate) return { render: adapting(renderForBaseModel, "") };
  try {
    const chat = compileChatTemplate(chatTemplate, specialTokens);
    const opening = answerOpening(chat);
    const render = adapting(chat, opening);
    // A template that fails on this would fail every call.
    const sample = render({ user: QUESTION });
    const isAmended = opening !== "" || chatTemplate.includes("thinking_budget");
    return { render, amendedSample: isAmended ? sample : undefined };
  } catch (error) {
    throw new StartupError(
      `The model's chat template cannot be used. (${(error as Error).message}) ` +
        "Give a folder with the checkpoint and a corrected chat_template.jinja, or a GGUF with another template.",
    );
  }
}

const renderForBaseModel: RenderChat = (messages) => {
  const turns = messages.filter(({ role }) => role !== "system");
  return `${turns.map(({ role, content }) => `${role === "user" ? "Input" : "Response"}: ${content}\n`).join("")}Response:`;
};

/** Moves into the turns' texts whatever the template has no place for, so that the model reads all of the conversation. */
function adapting(chat: RenderChat, opening: string): PromptRenderer["render"] {
  const asking = { role: "user", content: QUESTION };
  const hasSystemRole = showsMarker(() => chat([{ role: "system", content: MARKER }, asking]));
  const hasNames = showsMarker(() => chat([{ ...asking, name: MARKER }]));
  const format = learnToolFormat(chat);

  return (conversation) => {
    const { system, tools } = conversation;
    if (tools?.length && !format) {
      throw new PromptError(
        "The model's chat template has no support for tools that this server can use. Leave them out.",
      );
    }
    const render = (turns: Turn[]): string => {
      const head = system && hasSystemRole ? [{ role: "system", content: system }] : [];
      const body = system && !hasSystemRole ? withSystemInText(system, turns) : turns;
      const text = chat([...head, ...body.map(messageOf)], tools) + opening;
      // A template writes tools, calls and some results as JSON.
      return requireAllTexts(conversation, tools?.length || turns.some(usesTools) ? unescapingShields(text) : text);
    };
    const turns = hasNames ? turnsOf(conversation) : withNamesInText(turnsOf(conversation));
    if (!turns.some(usesTools)) return render(turns);
    if (!format) return render(withToolsInWords(turns));
    try {
      const { opening: before, afterName, closing, isInText } = format;
      return render(
        isInText
          ? withCallsInText(turns, (call) => before + call.name + afterName + JSON.stringify(call.arguments) + closing)
          : turns,
      );
    } catch (error) {
      // Some templates allow only one call in a turn, or drop the text beside it.
      if (error instanceof PromptError) return render(withToolsInWords(turns));
      throw error;
    }
  };
}

/** A template that has no place for something either raises or leaves it out. */
function showsMarker(render: () => string): boolean {
  try {
    return render().includes(MARKER);
  } catch {
    return false;
  }
}

/** Puts the system text at the top of the first user turn. */
function withSystemInText(system: string, turns: Turn[]): Turn[] {
  const first = turns.findIndex(({ role }) => role === "user");
  return turns.map((turn, index) => (index === first ? { ...turn, content: `${system}\n\n${turn.content}` } : turn));
}

function requireAllTexts({ system, history = [], user }: Conversation, text: string): string {
  const earlier = history.map(({ content }, index) => [`history[${index}]`, content]);
  for (const [field, content] of [...Object.entries({ system, user }), ...earlier]) {
    const wanted = content?.trim();
    if (!wanted || text.includes(wanted) || text.includes(unescapingShields(JSON.stringify(wanted).slice(1, -1))))
      continue;
    throw new PromptError(
      `The model's chat template drops or alters part of ${field}: ${excerpt(unshielded(wanted))}.`,
    );
  }
  return text;
}

function excerpt(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}
