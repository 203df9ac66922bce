import type { RenderChat } from "./chat-template.js";
import type { Message } from "./conversation.js";

const [QUESTION, THOUGHT, ANSWER] = ["Is this the question?", "This is the thought.", "This is the answer."];
const ASKING = { role: "user", content: QUESTION };
const ANSWERING = { role: "assistant", content: ANSWER };
/** Templates differ in their name for a message's reasoning. */
const THINKING = { reasoning_content: THOUGHT, reasoning: THOUGHT, thinking: THOUGHT };

const TAG = /(<[^<>]+>)/;
const LAST_TAG = /([<[])([^<>[\]]+)([>\]])\s*$/;
const ABOUT_THINKING = /think|thought|reason/i;

/**
 * What must follow the generation prompt for the next token to be the answer's first: the end of a thought that the
 * template opens, or the channel in which it puts answers. For most models that is nothing.
 */
export function answerOpening(render: RenderChat): string {
  const prompt = render([ASKING]).split(QUESTION).at(-1) as string;
  const thoughtEnd = thoughtEndInTemplate(render, prompt) || thoughtEndByTag(prompt);
  return thoughtEnd || channelOpening(render, prompt);
}

/** Gives what the template puts between the question and `marker`, or nothing if it omits `marker` or raises. */
function leadUpTo(marker: string, render: RenderChat, messages: Message[]): string | undefined {
  try {
    const text = render(messages);
    return text.includes(marker) ? text.split(marker)[0].split(QUESTION).at(-1) : undefined;
  } catch {
    return undefined;
  }
}

function thoughtEndInTemplate(render: RenderChat, prompt: string): string {
  const turn = leadUpTo(ANSWER, render, [ASKING, { ...ANSWERING, ...THINKING }]);
  const [start, end] = turn?.split(THOUGHT) ?? [];
  if (!end?.trim() || !prompt.startsWith(start.trimEnd())) return "";
  const firstOfEnd = end.split(TAG).find((piece) => piece.trim()) as string;
  return prompt.slice(start.trimEnd().length).includes(firstOfEnd.trim()) ? "" : end;
}

/** Guesses the closing tag, for a template that drops thoughts from the conversation, as DeepSeek-R1's does. */
function thoughtEndByTag(prompt: string): string {
  const [tag, left, name = "", right] = LAST_TAG.exec(prompt) ?? [];
  if (!ABOUT_THINKING.test(name) || /\/|end|close|stop|no_?think/i.test(name)) return "";
  if (/^[\w:]+$/.test(name)) return `${prompt.endsWith("\n") ? "" : "\n"}\n${left}/${name}${right}\n\n`;
  throw new Error(
    `It opens a thought with ${tag?.trim()}, but has no switch to turn that off, and does not show how a thought ends.`,
  );
}

function channelOpening(render: RenderChat, prompt: string): string {
  // This looks at an earlier turn, since some templates give the last an empty thought though their model never thinks.
  const turn = leadUpTo(ANSWER, render, [ASKING, ANSWERING, { role: "user", content: "And then?" }]) ?? "";
  if (turn.startsWith(prompt)) return turn.slice(prompt.length).trim() && turn.slice(prompt.length);
  // Command R has an empty thought in the prompt, where an earlier turn has the tag that starts an answer.
  const [asked, answered] = [prompt, turn].map((text) => text.split(TAG));
  const fork = answered.findIndex((piece, index) => piece !== asked[index]);
  const [thought, opening] = [asked, answered].map((pieces) => pieces.slice(fork).join(""));
  const isMissing = fork >= 0 && /^<[^<>]+>$/.test(opening) && !thought.includes(opening);
  return isMissing && ABOUT_THINKING.test(thought) ? opening : "";
}
