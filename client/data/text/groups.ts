import { hash } from "node:crypto";
import { type Ask, askKey } from "./text-data.js";

/** An opening that goes on in more ways than this is a commonplace, such as "Hi", and not one conversation. */
const MOST_BRANCHES = 8;

/** The asks of one row, with the row's conversation id if it has one. */
export interface RowAsks {
  asks: Ask[];
  id?: string;
}

/** One user turn in the tree of all conversations. A branch is an assistant's reply and the next user turn. */
interface Node {
  next: Map<string, Node>;
  /** The first row that ends here. */
  row?: number;
}

/**
 * Gives the same `group` to different asks that come from one conversation. Those are rows with the same id and,
 * among rows without an id, a conversation and its prefixes.
 */
export function markGroups(rows: RowAsks[]): void {
  const parents = rows.map((_, index) => index);
  const rootOf = (index: number): number => {
    let root = index;
    while (parents[root] !== root) root = parents[root] = parents[parents[root]];
    return root;
  };
  const link = (a: number, b: number): void => {
    const [first, second] = [rootOf(a), rootOf(b)];
    parents[Math.max(first, second)] = Math.min(first, second);
  };

  const firstWithId = new Map<string, number>();
  const tree: Node = { next: new Map() };
  const paths = rows.map(({ asks: [ask], id }, index) => {
    if (id === undefined) return ask ? insert(tree, ask, index) : [];
    if (!firstWithId.has(id)) firstWithId.set(id, index);
    link(index, firstWithId.get(id) as number);
    return [];
  });
  for (const [index, path] of paths.entries()) {
    for (const { row, next } of path) if (row !== undefined && next.size <= MOST_BRANCHES) link(index, row);
  }

  const names = new Map<number, string>();
  for (const [index, { asks }] of rows.entries()) {
    const root = rootOf(index);
    if (root === index || names.has(root) || asks.length === 0 || rows[root].asks.length === 0) continue;
    const key = askKey(rows[root].asks[0]);
    if (key !== askKey(asks[0])) names.set(root, hash("sha256", key, "base64url").slice(0, 16));
  }
  for (const [index, { asks }] of rows.entries()) {
    const group = names.get(rootOf(index));
    if (group) for (const ask of asks) ask.group = group;
  }
}

/** Adds a conversation to the tree, and returns the nodes of its user turns. */
function insert(tree: Node, { system = "", history = [], user }: Ask, row: number): Node[] {
  const path: Node[] = [];
  let node = tree;
  let before = system;
  for (const { role, text } of [...history, { role: "user", text: user }]) {
    if (role !== "user") {
      before += `\0${text}`;
      continue;
    }
    // V8 hashes a very long string by its length alone, so long keys would make the map slow.
    const key = hash("sha1", `${before}\0${text}`, "base64");
    if (!node.next.has(key)) node.next.set(key, { next: new Map() });
    node = node.next.get(key) as Node;
    path.push(node);
    before = "";
  }
  node.row ??= row;
  return path;
}
