import type { Message } from "./conversation.js";
import { compileJinja } from "./jinja.js";
import { PromptError } from "./prompt-error.js";

/** Renders a conversation, followed by the generation prompt unless the last message is the assistant's. */
export type RenderChat = (messages: Message[], tools?: object[]) => string;

/** Templates differ in their name for this switch, and Seed-OSS has a budget in its place. */
const THINKING_OFF = { enable_thinking: false, thinking: false, thinking_budget: 0 };

export function compileChatTemplate(source: string, specialTokens: Record<string, string>): RenderChat {
  const template = compileJinja(source);
  const variables = { ...specialTokens, ...THINKING_OFF, documents: null };
  return (messages, tools) => {
    try {
      const add_generation_prompt = messages.at(-1)?.role !== "assistant";
      return template({ ...variables, messages, tools: tools?.length ? tools : null, add_generation_prompt });
    } catch (error) {
      throw new PromptError(`The model's chat template refused the prompt: ${(error as Error).message}`);
    }
  };
}
