import { randomBytes } from "node:crypto";
import { firstWordOf, readToolCalls } from "../../server/text/read-tool-calls.js";
import { invalidField, shown } from "../api-error.js";
import type { Written } from "./generate.js";
import type { Part } from "./reply.js";
import type { ToolOffer } from "./tools.js";

// Llama 3 writes this before a call, though its template does not.
const PYTHON_TAG = "<|python_tag|>";

/** Passes one answer's text on until a tool call begins, and gives the calls when the answer ends. */
export class CallStream {
  private held: string;
  private readonly starts: string[];

  constructor(private readonly offer: ToolOffer) {
    this.held = offer.forced;
    const start = firstWordOf(offer.format);
    this.starts = [PYTHON_TAG + start, start];
  }

  push({ text, finish }: Written): Pick<Part, "text" | "calls" | "finish"> {
    const { format, tools, forced, allowsSeveral } = this.offer;
    const all = this.held + text;
    const end = this.startOfCall(all);
    // Spaces before a call are not part of the text, so they wait too.
    const before = all.slice(0, end).trimEnd();
    this.held = all.slice(before.length);
    if (!finish) return { text: before };

    const read = finish === "stop" && readToolCalls(all.slice(end).replace(PYTHON_TAG, ""), format, tools);
    if (read) {
      const calls = read.calls.slice(0, allowsSeveral ? undefined : 1).map((call) => ({
        // Mistral's templates accept only ids of nine letters or digits.
        id: randomBytes(5).toString("hex").slice(1),
        type: "function" as const,
        function: { name: call.name, arguments: JSON.stringify(call.arguments) },
      }));
      return { text: before + (read.text && `\n${read.text}`), calls, finish: "tool_calls" };
    }
    if (!forced) return { text: all, finish };
    const cause = finish === "length" ? "did not finish one within max_tokens" : "did not write a valid one";
    throw invalidField("tool_choice", `requires a call, but the model ${cause}: ${shown(all)}`, "tool_call_failed");
  }

  /** Where a call starts, or may be about to. */
  private startOfCall(text: string): number {
    const whole = this.starts.map((start) => text.indexOf(start)).filter((index) => index >= 0);
    if (whole.length > 0) return Math.min(...whole);
    let index = Math.max(0, text.length - this.starts[0].length);
    while (!this.starts.some((start) => start.startsWith(text.slice(index)))) index++;
    return index;
  }
}
