import { Template } from "@huggingface/jinja";
import { pinnedStrftime } from "./pinned-strftime.js";

/** A node of the library's syntax tree. */
interface Node {
  type?: string;
  value?: unknown;
  callee?: Node;
  args?: Node[];
  object?: Node;
  property?: Node;
  operand?: Node;
  filter?: Node;
  assignee?: Node;
  operator?: { value: string };
  left?: Node;
  right?: Node;
  condition?: Node;
  test?: Node;
  trueExpr?: Node;
  falseExpr?: Node;
}

const strip =
  (start: boolean, end: boolean) =>
  (text: string, characters: string): string => {
    const [kept, unwanted] = [[...text], new Set(characters)];
    const isKept = (character: string): boolean => !unwanted.has(character);
    if (!kept.some(isKept)) return "";
    return kept.slice(start ? kept.findIndex(isKept) : 0, end ? kept.findLastIndex(isKept) + 1 : undefined).join("");
  };

function format(pattern: string, value: unknown): string {
  if (!/^[^{}]*\{\}[^{}]*$/.test(pattern) || typeof value !== "string") {
    throw new Error(`format fills only one {} with a string, got ${JSON.stringify(pattern)}`);
  }
  return pattern.split("{}").join(value);
}

/** Prints a value as Python does. The library passes the inside of a list or mapping as its own wrapped values. */
function repr(value: unknown): string {
  const inner = (wrapped: { value: unknown }): string => repr(wrapped.value);
  if (value instanceof Map) return `{${[...value].map(([key, one]) => `${repr(key)}: ${inner(one)}`).join(", ")}}`;
  if (Array.isArray(value)) return `[${value.map(inner).join(", ")}]`;
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "string") return `${value ?? "None"}`;
  const json = JSON.stringify(value);
  if (value.includes("'") && !value.includes('"')) return json;
  return `'${json.slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
}

const REPLACEMENTS: Record<string, unknown> = {
  __strip: strip(true, true),
  __lstrip: strip(true, false),
  __rstrip: strip(false, true),
  __format: format,
  __repr: repr,
  __strftime_now: pinnedStrftime,
};

/** Compiles a template to render as it does in Transformers, but on a fixed date. */
export function compileJinja(source: string): (variables: Record<string, unknown>) => string {
  const template = new Template(source.replace(/\r\n?/g, "\n"));
  const nodes = nodesOf(template.parsed);
  for (const node of nodes) {
    redirectCall(node);
    readNoneAsEmpty(node);
    printAsPython(node);
    inlineIntegerKeys(node, nodes);
  }
  return (variables) => template.render({ ...variables, ...REPLACEMENTS });
}

function nodesOf(tree: unknown): Node[] {
  if (typeof tree !== "object" || tree === null) return [];
  return [...(tree instanceof Map ? [...tree] : Object.values(tree)).flatMap(nodesOf), tree];
}

/** The library has no `format`, ignores the argument of `strip`, and lets nobody replace `strftime_now`. */
function redirectCall(node: Node): void {
  if (isNamed(node, "strftime_now")) node.value = "__strftime_now";
  const { object, property } = node.callee ?? {};
  if (object && node.args?.length === 1 && /^([lr]?strip|format)$/.test(String(property?.value))) {
    node.callee = { type: "Identifier", value: `__${property?.value}` };
    node.args.unshift(object);
  }
}

/** Templates apply `string` to tools. The library refuses a mapping, and prints a boolean as JavaScript would. */
function printAsPython(node: Node): void {
  const { operand } = node;
  if (node.type !== "FilterExpression" || !operand || !isNamed(node.filter, "string")) return;
  const is = (value: string): Node => ({ type: "TestExpression", operand, test: { type: "Identifier", value } });
  Object.assign(node, {
    type: "Ternary",
    condition: { type: "BinaryExpression", operator: { value: "or" }, left: is("mapping"), right: is("boolean") },
    trueExpr: { type: "CallExpression", callee: { type: "Identifier", value: "__repr" }, args: [operand] },
    falseExpr: { ...node },
  } satisfies Node);
}

/** Python's filters take `none` for an empty list, and functionary's template gives them the absent tools. */
function readNoneAsEmpty(node: Node): void {
  if (!node.operand || !/^((select|reject)(attr)?|map)$/.test(String(node.filter?.callee?.value))) return;
  node.operand = { type: "BinaryExpression", operator: { value: "or" }, left: node.operand, right: list([]) };
}

/**
 * The library's keys are strings, and Seed-OSS has a table by number. Such a table moves to where it is sorted or
 * looked up. With any other use it stays, and the library refuses it.
 */
function inlineIntegerKeys(node: Node, nodes: Node[]): void {
  const table = (node.value as Node | undefined)?.value;
  if (node.assignee?.type !== "Identifier" || !(table instanceof Map)) return;
  const pairs: [Node, Node][] = [...table];
  if (pairs.length === 0 || pairs.some(([key]) => key.type !== "IntegerLiteral")) return;
  const isTable = (other?: Node): boolean => isNamed(other, node.assignee?.value);
  const sorts = nodes.filter(({ operand, filter }) => isTable(operand) && isNamed(filter, "dictsort"));
  const lookups = nodes.filter(({ object, property }) => isTable(object) && property?.type === "IntegerLiteral");
  if (nodes.filter(isTable).length > 1 + sorts.length + lookups.length) return;

  pairs.sort(([a], [b]) => Number(a.value) - Number(b.value));
  for (const sort of sorts) Object.assign(sort, list(pairs.map(list)));
  for (const lookup of lookups) {
    const found = pairs.findLast(([key]) => key.value === lookup.property?.value);
    Object.assign(lookup, found?.[1] ?? { type: "Identifier", value: "__undefined" });
  }
  node.value = list([]);
}

function list(items: Node[]): Node {
  return { type: "ArrayLiteral", value: items };
}

function isNamed(node: Node | undefined, name: unknown): boolean {
  return node?.type === "Identifier" && node.value === name;
}
