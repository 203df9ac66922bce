import { StartupError } from "../startup-error.js";
import { answerOpening, type Message, type RenderChat } from "./answer-opening.js";
import { compileJinja } from "./jinja.js";
import type { ModelTokenizer } from "./model-tokenizer.js";
import { PromptError } from "./prompt-error.js";
import { unshielded } from "./shield.js";

export interface Turn extends Message {
  role: "user" | "assistant";
  content: string;
}

export interface Conversation {
  system?: string;
  /** The turns before the user's last. */
  history?: Turn[];
  user: string;
}

/** Gives the text up to where the model's answer starts. */
type RenderPrompt = (conversation: Conversation) => string;

export interface PromptRenderer {
  render: RenderPrompt;
  /** A rendered prompt, where release 0.1.0 gave another text. The fingerprint covers it, so old scores are not reused. */
  amendedSample?: string;
}

/** Templates differ in their name for the switch, and Seed-OSS has a budget in its place. */
const THINKING_OFF = { enable_thinking: false, thinking: false, thinking_budget: 0 };
const PLAIN_QUESTION = "Is this a question?";

export function createPromptRenderer({ chatTemplate, specialTokens }: ModelTokenizer): PromptRenderer {
  if (!chatTemplate) return { render: renderForBaseModel };
  try {
    const chat = compileChatTemplate(chatTemplate, specialTokens);
    const opening = answerOpening(chat);
    const render = losingNoText((conversation) => chat(messagesOf(conversation)) + opening);
    // A template that fails on this would fail every call.
    const sample = render({ user: PLAIN_QUESTION });
    const isAmended = opening !== "" || chatTemplate.includes("thinking_budget");
    return { render, amendedSample: isAmended ? sample : undefined };
  } catch (error) {
    throw new StartupError(
      `The model's chat template cannot be used. (${(error as Error).message}) ` +
        "Give a folder with the checkpoint and a mended chat_template.jinja, or a GGUF with another template.",
    );
  }
}

function losingNoText(render: RenderPrompt): RenderPrompt {
  const hasSystemRole = keepsSystemText(render);
  return (conversation) => {
    const { system, history = [], user } = conversation;
    const text = render(hasSystemRole ? conversation : withoutSystemRole(conversation));
    const earlier = history.map(({ content }, index) => [`history[${index}]`, content]);
    for (const [field, content] of [...Object.entries({ system, user }), ...earlier]) {
      if (content && !text.includes(content.trim())) {
        throw new PromptError(
          `The model's chat template drops or alters part of ${field}: ${excerpt(unshielded(content))}.`,
        );
      }
    }
    return text;
  };
}

function renderForBaseModel(conversation: Conversation): string {
  const line = ({ role, content }: Message): string => `${role === "user" ? "Input" : "Response"}: ${content}\n`;
  return `${messagesOf(withoutSystemRole(conversation)).map(line).join("")}Response:`;
}

/** Puts the system text at the top of the first user turn. */
function withoutSystemRole({ system, history = [], user }: Conversation): Conversation {
  const topped = (content: string): string => (system ? `${system}\n\n${content}` : content);
  const first = history.findIndex(({ role }) => role === "user");
  if (first < 0) return { history, user: topped(user) };
  return { history: history.with(first, { role: "user", content: topped(history[first].content) }), user };
}

function messagesOf({ system, history = [], user }: Conversation): Message[] {
  return [...(system ? [{ role: "system", content: system }] : []), ...history, { role: "user", content: user }];
}

function compileChatTemplate(source: string, specialTokens: Record<string, string>): RenderChat {
  const template = compileJinja(source);
  const variables = { ...specialTokens, ...THINKING_OFF, tools: null, documents: null };
  return (messages) => {
    try {
      return template({ ...variables, messages, add_generation_prompt: messages.at(-1)?.role === "user" });
    } catch (error) {
      throw new PromptError(`The model's chat template refused the prompt: ${(error as Error).message}`);
    }
  };
}

/** A template with no system role either raises or leaves the message out. */
function keepsSystemText(render: RenderPrompt): boolean {
  const marker = "A system text, to see whether it is kept.";
  try {
    return render({ system: marker, user: PLAIN_QUESTION }).includes(marker);
  } catch {
    return false;
  }
}

function excerpt(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}
