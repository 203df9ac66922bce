import { z } from "zod";
import { DEEPEST_JSON, isDeeperThan } from "../../server/rpc/check-conversation.js";
import { TOOL_NAME, type ToolDefinition } from "../../server/text/read-tool-calls.js";
import type { ToolFormat } from "../../server/text/tool-format.js";
import { invalidField, shown } from "../api-error.js";
import { byForm, fields, flag, listOf, text } from "./parse-body.js";

const MOST_TOOLS = 512;

const isFunction = z.literal("function", 'must be "function"');
const name = text.regex(new RegExp(`^${TOOL_NAME.source}$`), "must have 1 to 128 letters, digits or any of _ - . : /");
const parameters = z.record(z.string(), z.unknown(), "must be an object").nullish();
const definition = z.looseObject(
  { type: isFunction, function: z.looseObject({ name, parameters }, "must be an object") },
  "must be an object",
);
// The definition goes to the template as it came, since the order of its keys shows in the prompt.
const tool = byForm((given) =>
  isDeeperThan(DEEPEST_JSON, given)
    ? z.never(`must be nested at most ${DEEPEST_JSON} levels deep`)
    : definition.transform(() => given as ToolDefinition),
);
const mode = z.enum(["none", "auto", "required"], 'must be "none", "auto", "required" or a function');
const named = fields({ type: isFunction, function: fields({ name }) });

export const toolFields = {
  tools: listOf(tool, 0, MOST_TOOLS).default([]),
  tool_choice: byForm<z.output<typeof mode | typeof named>>((value) =>
    typeof value === "object" ? named : mode,
  ).default("auto"),
  parallel_tool_calls: flag.default(true),
};

/** The tools that the model is shown. */
export interface ToolOffer {
  format: ToolFormat;
  tools: ToolDefinition[];
  /** The start of a call, which is put in the model's mouth when a call is required. Otherwise it is empty. */
  forced: string;
  allowsSeveral: boolean;
}

/** Gives nothing if the model is to answer in text: it may not call tools, or its template has no support for them. */
export function offerTools(
  request: z.output<z.ZodObject<typeof toolFields>>,
  format?: ToolFormat,
): ToolOffer | undefined {
  const { tools, tool_choice: choice, parallel_tool_calls } = request;
  if (choice === "none" || choice === "auto") {
    const isOffered = choice === "auto" && tools.length > 0;
    return isOffered && format ? { format, tools, forced: "", allowsSeveral: parallel_tool_calls } : undefined;
  }
  if (!format)
    throw invalidField("tool_choice", "requires a call, but this model's chat template has no support for tools");
  if (tools.length === 0) throw invalidField("tool_choice", "requires a call, but the request has no tools");
  if (choice === "required") return { format, tools, forced: format.opening, allowsSeveral: parallel_tool_calls };
  const wanted = choice.function.name;
  if (!tools.some((one) => one.function.name === wanted)) {
    throw invalidField("tool_choice.function.name", `must be the name of one of the tools, got ${shown(wanted)}`);
  }
  // The name's end is forced too, or the model could lengthen it into another name.
  return {
    format,
    tools,
    forced: format.opening + wanted + format.afterName.replace(/(?<=\S).*/s, ""),
    allowsSeveral: false,
  };
}
