import { Template } from "@huggingface/jinja";
import { pinnedStrftime } from "./pinned-strftime.js";

interface Node {
  type?: string;
  value?: unknown;
  callee?: Node;
  object?: Node;
  property?: Node;
  args?: Node[];
}

const strip =
  (start: boolean, end: boolean) =>
  (text: string, characters: string): string => {
    const [kept, unwanted] = [[...text], new Set(characters)];
    const isKept = (character: string): boolean => !unwanted.has(character);
    if (!kept.some(isKept)) return "";
    return kept.slice(start ? kept.findIndex(isKept) : 0, end ? kept.findLastIndex(isKept) + 1 : undefined).join("");
  };

const REPLACEMENTS: Record<string, unknown> = {
  __strip: strip(true, true),
  __lstrip: strip(true, false),
  __rstrip: strip(false, true),
  __strftime_now: pinnedStrftime,
};

/** Compiles a template to render as it does in Transformers, but on a fixed date. */
export function compileJinja(source: string): (variables: Record<string, unknown>) => string {
  const template = new Template(source.replace(/\r\n?/g, "\n"));
  redirectCalls(template.parsed);
  return (variables) => template.render({ ...variables, ...REPLACEMENTS });
}

/** The library ignores the argument of `strip`, and lets nobody replace `strftime_now`: such calls go to ours. */
function redirectCalls(tree: unknown): void {
  if (typeof tree !== "object" || tree === null) return;
  for (const child of tree instanceof Map ? [...tree] : Object.values(tree)) redirectCalls(child);
  const node: Node = tree;
  if (node.type === "Identifier" && node.value === "strftime_now") node.value = "__strftime_now";
  const { object, property } = node.callee ?? {};
  if (object && node.args?.length === 1 && /^[lr]?strip$/.test(String(property?.value))) {
    node.callee = { type: "Identifier", value: `__${property?.value}` };
    node.args.unshift(object);
  }
}
