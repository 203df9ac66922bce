// What the playground's page asks for, besides chats.

import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { z } from "zod";
import { readProjections } from "../../client/entry/model.js";
import { ApiError, invalidField } from "../api-error.js";
import { messageFields, toTextPrompt } from "../openai/messages.js";
import { fields, listOf, parseBody, text } from "../openai/parse-body.js";
import type { Route, Served } from "../openai/route.js";
import { parseModelName } from "../steering/model-names.js";

export interface Playground {
  page(model: string): string;
  /** The run's report, where there is a run. */
  report?: () => string;
  /** The questions file to which conversations are added. */
  keptFile: string;
}

const MOST_KEPT_MESSAGES = 200;

/** Projects each token of the last message, which is the assistant's, on a served vector's direction. */
export function projections({ vectors }: Served): Route {
  const schema = fields({ model: text, messages: messageFields.messages });
  return async ({ body, ask }) => {
    const { model, messages } = parseBody(schema, body);
    const dose = parseModelName("model", model, vectors, 0);
    if (!dose) throw invalidField("model", "must name a vector, got the unsteered model");
    return ask("messages", readProjections(dose.vector, toTextPrompt({ messages, continue_final_message: true })));
  };
}

/** Adds a conversation to the file as one line of JSON, unless the file has it already. */
export function keep({ keptFile: file }: Playground): Route {
  const role = z.enum(["user", "assistant"], "must be user or assistant");
  const content = text.regex(/\S/, "must have some text");
  const schema = fields({ messages: listOf(fields({ role, content }), 1, MOST_KEPT_MESSAGES) });
  return async ({ body }) => {
    const { messages } = parseBody(schema, body);
    if (messages.at(-1)?.role !== "user") throw invalidField("messages", "must end with the user's turn");
    const line = JSON.stringify({ messages });
    try {
      // Nothing is awaited between the reading and the writing, so two requests cannot add the same line.
      const held = existsSync(file) ? readFileSync(file, "utf8") : "";
      const isNew = !held.split(/\r?\n/).includes(line);
      if (isNew) appendFileSync(file, `${/[^\n]$/.test(held) ? "\n" : ""}${line}\n`);
      return { file, isNew };
    } catch (error) {
      throw new ApiError(500, `${file} cannot be written (${(error as Error).message}).`);
    }
  };
}
