import type { Result } from "./result.js";

export interface SharedFlag {
  code: string;
  message: string;
  /** The methods that have it, or "" if all do. */
  who: string;
}

/** Each of one task's warnings once, the most widely shared first. */
export function groupFlags(results: Pick<Result, "method" | "flags">[]): SharedFlag[] {
  const byMessage = new Map<string, { code: string; message: string; methods: string[] }>();
  for (const { method, flags } of results) {
    for (const { code, message } of flags) {
      byMessage.set(message, { code, message, methods: [...(byMessage.get(message)?.methods ?? []), method] });
    }
  }
  return [...byMessage.values()]
    .sort((a, b) => b.methods.length - a.methods.length)
    .map(({ methods, ...flag }) => ({ ...flag, who: methods.length < results.length ? methods.join(", ") : "" }));
}
