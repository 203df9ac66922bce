// Ollama does not run a GGUF's Jinja template. It picks a stock Go template, which lacks the model's own default system text.
// So the Modelfile has a Go template, made from the text that the real template puts around each turn.

import type { Conversation } from "../text/conversation.js";
import type { ModelTokenizer } from "../text/model-tokenizer.js";
import { PromptError } from "../text/prompt-error.js";
import { createPromptRenderer } from "../text/prompt-renderer.js";

export const MODELFILE_HEADING = "# Written by FaithSteer.";

const MARK = "FAITHSTEERMARK";
const HISTORY = [
  { role: "user", content: MARK },
  { role: "assistant", content: MARK },
] as const;

/** `system` is used where a request has no system message. `isExact` is false if longer chats would get other prompts. */
export function modelfileOf(
  tokenizer: ModelTokenizer,
  { file, system, temperature }: { file: string; system?: string; temperature?: number },
): { text: string; isExact: boolean } {
  const { render } = createPromptRenderer(tokenizer);
  // Ollama adds the first token itself.
  const bos = tokenizer.bos === undefined ? "" : tokenizer.textOf([tokenizer.bos]);
  const around = (conversation: Omit<Conversation, "user">): string[] => {
    try {
      const text = render({ ...conversation, user: MARK });
      return text.slice(text.startsWith(bos) ? bos.length : 0).split(MARK);
    } catch (error) {
      if (error instanceof PromptError && conversation.history) return [];
      throw error;
    }
  };
  const [opening, toAnswer] = around({});
  const [beforeSystem, afterSystem] = around({ system: MARK });
  const [, toEarlierAnswer = toAnswer, toQuestion = afterSystem] = around({ history: [...HISTORY] });
  const expected = [beforeSystem, afterSystem, toEarlierAnswer, toQuestion, toEarlierAnswer, toQuestion, toAnswer];
  const isExact = around({ system: MARK, history: [...HISTORY, ...HISTORY] }).join(MARK) === expected.join(MARK);

  // A Go string keeps any text from acting as template or Modelfile syntax.
  const string = (text: string): string => `"${JSON.stringify(text).slice(1, -1).replace(/\\./g, withoutQuote)}"`;
  const template = [
    `{{- $system := ${system ? `or .System ${string(system)}` : ".System"} }}`,
    `{{- if $system }}{{ ${string(beforeSystem)} }}{{ $system }}{{ ${string(afterSystem)} }}`,
    `{{- else }}{{ ${string(opening)} }}{{ end }}`,
    "{{- range $index, $turn := .Messages }}",
    "{{- $isLast := eq (len (slice $.Messages $index)) 1 }}",
    '{{- if eq .Role "assistant" }}{{ .Content }}',
    `{{- if not $isLast }}{{ ${string(toQuestion)} }}{{ end }}`,
    '{{- else if ne .Role "system" }}{{ .Content }}',
    `{{- if $isLast }}{{ ${string(toAnswer)} }}{{ else }}{{ ${string(toEarlierAnswer)} }}{{ end }}`,
    "{{- end }}{{ end }}",
  ];
  // Written answers were sampled from the whole distribution, and Ollama's defaults would cut and penalise it.
  const sampling = temperature === undefined ? {} : { temperature, top_k: 0, top_p: 1, repeat_penalty: 1 };
  const lines = [
    MODELFILE_HEADING,
    `FROM ./${file}`,
    `TEMPLATE """${template.join("\n")}"""`,
    ...Object.entries(sampling).map(([name, value]) => `PARAMETER ${name} ${value}`),
  ];
  return { text: `${lines.join("\n")}\n`, isExact };
}

function withoutQuote(sequence: string): string {
  return sequence === '\\"' ? "\\u0022" : sequence;
}
