// Each family of models writes tool calls in its own way. The way is learnt from how the template renders sample calls.
import type { RenderChat } from "./chat-template.js";
import { messageOf, type ToolCall } from "./conversation.js";
import { readToolCalls } from "./read-tool-calls.js";

/** A call is `opening`, the tool's name, `afterName`, the arguments and `closing`. */
export interface ToolFormat {
  opening: string;
  afterName: string;
  closing: string;
  /** What stands between one call's arguments and the next call's name. It is absent if a turn can hold only one call. */
  between?: string;
  /** Given if each argument has its own tags. Otherwise the arguments are one JSON object. */
  tagged?: { afterKey: string; afterValue: string; closingWithoutArguments: string };
  /** Whether the template ignores a message's calls, so that they must be written into its text. */
  isInText?: boolean;
}

// Mistral's templates require an id of nine letters or digits. They write it into each call, though the model does not.
const SAMPLE_ID = "sampleid1";
const [NAME, OTHER_NAME, KEY, OTHER_KEY, VALUE, OTHER_VALUE] = [
  "tool_one",
  "tool_two",
  "key_a",
  "key_b",
  "value_a",
  "value_b",
];
const ASKING = { role: "user", content: "Is this the question?" };
const ANSWER = "This is the answer.";
const TOOLS = [NAME, OTHER_NAME].map((name) => {
  const properties = {
    [KEY]: { type: "string", description: "A key." },
    [OTHER_KEY]: { type: "integer", description: "A key." },
  };
  return {
    type: "function",
    function: { name, description: "A tool.", parameters: { type: "object", properties, required: [] } },
  };
});

/** The format of Hermes and Qwen, which SmolLM3's template asks for but never writes. */
const HERMES = { opening: '<tool_call>\n{"name": "', afterName: '", "arguments": ', closing: "}\n</tool_call>" };

/** Gives nothing if the template does not show tools to the model, or if calls in its format could not be read back. */
export function learnToolFormat(render: RenderChat): ToolFormat | undefined {
  const prompt = attempt(() => render([ASKING], TOOLS));
  if (!prompt?.includes(NAME)) return undefined;
  const learnt = attempt(() => formatOfSamples(render));
  if (learnt || !/<tool_call>\s*\{"name"/.test(prompt)) return learnt;
  return { ...HERMES, between: `${HERMES.closing}\n${HERMES.opening}`, isInText: true };
}

function formatOfSamples(render: RenderChat): ToolFormat | undefined {
  const answered = render([ASKING, { role: "assistant", content: ANSWER }], TOOLS);
  const [beforeAnswer, endOfTurn] = answered.split(ANSWER);
  /** What the model would write to make these calls. */
  const written = (...calls: Omit<ToolCall, "id">[]): string => {
    const toolCalls = calls.map((call) => ({ id: SAMPLE_ID, ...call }));
    const text = render([ASKING, messageOf({ role: "assistant", content: "", toolCalls })], TOOLS);
    if (!text.startsWith(beforeAnswer.trimEnd()) || !text.endsWith(endOfTurn))
      throw new Error("The turn has another frame.");
    return text
      .slice(beforeAnswer.trimEnd().length, text.length - endOfTurn.length)
      .replaceAll(`, "id": "${SAMPLE_ID}"`, "")
      .trim();
  };

  const sample = { name: NAME, arguments: { [KEY]: VALUE, [OTHER_KEY]: OTHER_VALUE } };
  const text = written(sample);
  const json = new RegExp(`\\{\\s*"${KEY}":\\s*"${VALUE}",\\s*"${OTHER_KEY}":\\s*"${OTHER_VALUE}"\\s*\\}`).exec(
    text,
  )?.[0];
  const pieces = text.split(new RegExp(`${NAME}|${KEY}|${VALUE}|${OTHER_KEY}|${OTHER_VALUE}`));
  const [beforeArguments, closing] = json ? text.split(json) : [pieces.slice(0, 2).join(NAME), pieces[5]];
  const [opening, afterName] = beforeArguments.split(NAME);
  const closingWithoutArguments = written({ name: NAME, arguments: {} }).split(NAME)[1];
  const tagged = json ? undefined : { afterKey: pieces[2], afterValue: pieces[3], closingWithoutArguments };
  const twice = attempt(() => written(sample, { ...sample, name: OTHER_NAME }));
  const between = twice?.slice(text.length - closing.length, twice.indexOf(OTHER_NAME));
  const format = { opening, afterName, closing, between, tagged };

  const trial = [
    { name: NAME, arguments: { [KEY]: "7", [OTHER_KEY]: 7 } },
    ...(twice ? [{ name: OTHER_NAME, arguments: {} }] : []),
  ];
  const isReadBack =
    JSON.stringify(readToolCalls(written(...trial), format, TOOLS)) === JSON.stringify({ calls: trial, text: "" });
  return opening && !text.includes(SAMPLE_ID) && isReadBack ? format : undefined;
}

/** A template raises on what it does not support. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
