import { StartupError } from "../startup-error.js";
import { compileJinja } from "./jinja.js";
import type { ModelTokenizer } from "./model-tokenizer.js";
import { PromptError } from "./prompt-error.js";

/** Gives the text up to where the model's answer starts. */
type RenderPrompt = (user: string, system?: string) => string;

/** Templates differ in their name for the switch. */
const THINKING_OFF = { enable_thinking: false, thinking: false };
const PLAIN_QUESTION = "Is this a question?";

export function createPromptRenderer({ chatTemplate, specialTokens }: ModelTokenizer): RenderPrompt {
  if (!chatTemplate) return (user, system) => `Input: ${inUserTurn(user, system)}\nResponse:`;
  try {
    const render = losingNoText(compileChatTemplate(chatTemplate, specialTokens));
    // A template that fails on this would fail every call.
    render(PLAIN_QUESTION);
    return render;
  } catch (error) {
    throw new StartupError(
      `The model's chat template cannot be used. (${(error as Error).message}) ` +
        "Give a folder with the checkpoint and a mended chat_template.jinja, or a GGUF with another template.",
    );
  }
}

function losingNoText(render: RenderPrompt): RenderPrompt {
  const hasSystemRole = keepsSystemText(render);
  return (user, system) => {
    const text = hasSystemRole ? render(user, system) : render(inUserTurn(user, system));
    for (const [field, content] of Object.entries({ system, user })) {
      if (content && !text.includes(content.trim())) {
        throw new PromptError(`The model's chat template drops or alters part of ${field}: ${excerpt(content)}.`);
      }
    }
    return text;
  };
}

function inUserTurn(user: string, system?: string): string {
  return system ? `${system}\n\n${user}` : user;
}

function compileChatTemplate(source: string, specialTokens: Record<string, string>): RenderPrompt {
  const template = compileJinja(source);
  return (user, system) => {
    const messages = [...(system ? [{ role: "system", content: system }] : []), { role: "user", content: user }];
    try {
      const unused = { tools: null, documents: null };
      return template({ ...specialTokens, ...THINKING_OFF, ...unused, messages, add_generation_prompt: true });
    } catch (error) {
      throw new PromptError(`The model's chat template refused the prompt: ${(error as Error).message}`);
    }
  };
}

/** A template with no system role either raises or leaves the message out. */
function keepsSystemText(render: RenderPrompt): boolean {
  const marker = "A system text, to see whether it is kept.";
  try {
    return render(PLAIN_QUESTION, marker).includes(marker);
  } catch {
    return false;
  }
}

function excerpt(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}
