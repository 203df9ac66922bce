import type { ToolCall } from "./conversation.js";
import { anyOf } from "./shield.js";
import type { ToolFormat } from "./tool-format.js";

export interface ToolDefinition {
  function: { name: string; parameters?: { properties?: unknown } & Record<string, unknown> };
}

type Call = Omit<ToolCall, "id">;
/** What was read, and the text that follows it. */
type Read<T> = [value: T, rest: string] | undefined;

export const TOOL_NAME = /[\w.:/-]{1,128}/;

/** A tag, a word or one other character. Models vary the spaces between these. */
const piecesOf = (text: string): string[] => text.match(/<[^<>\s]+>|\w+|\S/g) ?? [];
const loosely = (text: string): string =>
  piecesOf(text)
    .map((piece) => `\\s*${anyOf([piece])}`)
    .join("");

/**
 * Reads the calls in `written`, which starts with the format's opening, and any plain text after them. It gives nothing
 * unless every call is whole.
 */
export function readToolCalls(
  written: string,
  format: ToolFormat,
  tools: ToolDefinition[],
): { calls: Call[]; text: string } | undefined {
  const { opening, afterName, closing, between, tagged } = format;
  // The closing that follows tagged arguments is read with them.
  const leads = tagged
    ? [between?.slice(closing.length), opening]
    : [between, closing + opening, `${closing};${opening}`];
  const startOf = (lead: string): RegExp => new RegExp(`^${loosely(lead)}\\s*(${TOOL_NAME.source})`);
  const calls: Call[] = [];
  let rest = written;
  for (let starts = [startOf(opening)]; ; starts = leads.flatMap((lead) => (lead ? startOf(lead) : []))) {
    const start = starts.map((one) => one.exec(rest)).find(Boolean);
    if (!start) break;
    const [found, name] = start;
    const read = tagged
      ? readTagged(
          rest.slice(found.length),
          format,
          tools.find((tool) => tool.function.name === name),
        )
      : readObject(after(afterName, rest.slice(found.length)));
    if (!read) return undefined;
    calls.push({ name, arguments: read[0] });
    rest = read[1].replace(/^\s*,\s*"id":\s*"\w*"/, "");
  }
  // A model may end its turn before it has written all of the closing.
  const remains = piecesOf(tagged ? "" : closing).map((piece) => `(?:${loosely(piece)})?`);
  const text = rest.replace(new RegExp(`^${remains.join("")}`), "").trim();
  return calls.length === 0 || text.includes(firstWordOf(format)) ? undefined : { calls, text };
}

/** The text by which the start of a call is known. */
export const firstWordOf = ({ opening }: ToolFormat): string => opening.split(/\s/)[0];

function after(frame: string, text: string): string | undefined {
  const found = new RegExp(`^${loosely(frame)}`).exec(text);
  return found ? text.slice(found[0].length) : undefined;
}

function readObject(text: string = ""): Read<Call["arguments"]> {
  let depth = 0;
  for (const { 0: piece, index } of text.matchAll(/"(?:[^"\\]|\\.)*"?|[{}]/gs)) {
    depth += Number(piece === "{") - Number(piece === "}");
    if (depth > 0) continue;
    const value = piece === "}" ? parseJson(text.slice(0, index + 1)) : undefined;
    return value ? [value as Call["arguments"], text.slice(index + 1)] : undefined;
  }
  return undefined;
}

/** Spaces around a value may be part of it, so the tags around it must be exact. */
function readTagged(
  text: string,
  { afterName, closing, tagged }: ToolFormat,
  tool?: ToolDefinition,
): Read<Call["arguments"]> {
  const { afterKey, afterValue, closingWithoutArguments } = tagged as NonNullable<ToolFormat["tagged"]>;
  const afterEmpty = after(closingWithoutArguments, text);
  if (afterEmpty !== undefined) return [{}, afterEmpty];
  const argument = new RegExp(`^([^\\s<>]+?)${anyOf([afterKey])}(.*?)(${anyOf([afterValue, closing])})`, "s");
  const schemas = (tool?.function.parameters?.properties ?? {}) as Record<string, { type?: unknown } | null>;
  const entries: [string, unknown][] = [];
  for (let rest = after(afterName, text); rest !== undefined; ) {
    const [whole, key, value, end] = argument.exec(rest) ?? [];
    if (whole === undefined) return undefined;
    // Only the tool's schema can tell the text "7" from the number 7.
    const typed = [schemas[key]?.type].flat().includes("string")
      ? undefined
      : parseJson(PYTHON_WORDS.get(value) ?? value);
    entries.push([key, typed === undefined ? value : typed]);
    rest = rest.slice(whole.length);
    if (end === closing) return [Object.fromEntries(entries), rest];
  }
  return undefined;
}

const PYTHON_WORDS = new Map(Object.entries({ True: "true", False: "false", None: "null" }));

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
