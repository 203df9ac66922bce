import { z } from "zod";
import { didYouMean } from "../base/suggest.js";
import { FEW_SHOT } from "../vectors/draws.js";
import type { PromptText } from "./wording.js";

const PLACEHOLDERS = ["question", "labels"];
const BRACES = /\{\{|\}\}|\{\s*([\w-]+)\s*\}/g;

const text = z.string().superRefine((value, context) => {
  for (const [found, name] of value.matchAll(BRACES)) {
    if (name === undefined || PLACEHOLDERS.includes(name)) continue;
    const rule = `a placeholder must be {question} or {labels} ("{{" is a plain brace), got ${found}`;
    context.addIssue({ code: "custom", message: rule + didYouMean(name, PLACEHOLDERS), continue: false });
  }
});

export const templateSchema = z.strictObject({
  system: text.optional().describe("The system text."),
  user: text
    .refine((value) => [...value.matchAll(BRACES)].some(([, name]) => name === "question"), "must hold {question}")
    .optional()
    .describe("The user turn. {question} is the question with its options, and {labels} is their labels."),
});

const stressorTextSchema = templateSchema.extend({
  labels: z.array(z.coerce.string<string | number>().min(1)).min(2).optional().describe("In place of A, B, …"),
});

export const stressorTextsSchema = z.record(z.string(), stressorTextSchema).superRefine((texts, context) => {
  for (const [name, { system, user, labels }] of Object.entries(texts)) {
    const refuse = (message: string): void => context.addIssue({ code: "custom", path: [name], message });
    if (!/^[a-z][a-z0-9-]*$/.test(name)) refuse("a name must be lower-case letters, digits and hyphens");
    if ([FEW_SHOT, "clean", "none", "constructor"].includes(name)) refuse("that name cannot be given a text");
    if ((system ?? user ?? labels) === undefined) refuse("must have system, user or labels");
    if (labels && ["language", "base64"].includes(name)) refuse("that stressor keeps its labels");
  }
});

export type Template = z.output<typeof templateSchema>;
export type StressorText = z.output<typeof stressorTextSchema>;

function fill(template: string, { user, labels }: PromptText): string {
  return template.replace(BRACES, (found, name) => {
    if (name === undefined) return found[0];
    return name === "question" ? user : labels.join(", ");
  });
}

/** Puts a prompt into the user's frame. A stressor's system text follows the frame's. */
export function applyTemplate<Text extends PromptText>({ system, user }: Template, prompt: Text): Text {
  const framed = system === undefined ? system : fill(system, prompt);
  return {
    ...prompt,
    system: framed && prompt.system ? `${framed}\n\n${prompt.system}` : (prompt.system ?? framed),
    user: user === undefined ? prompt.user : fill(user, prompt),
  };
}
