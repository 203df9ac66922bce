import { branchesOf } from "./branches.js";

/** The fewest tokens that answer the calls: those with the same prefix, under the same steering, count once. */
export function distinctTokens(calls) {
  // A tree of prefixes. An edge is a token and the shifts that start at it.
  const nodes = new Map();
  const child = (parent, edge) => {
    const key = `${parent} ${edge}`;
    if (!nodes.has(key)) nodes.set(key, nodes.size + 1);
    return nodes.get(key);
  };
  for (const call of calls) {
    for (const { tokenized } of call.request.prompts) {
      const unsteered = [0];
      for (const { shifts, label } of branchesOf(call, tokenized)) {
        const tokens = label === undefined ? tokenized.tokens : [...tokenized.tokens, tokenized.labelTokens[label]];
        const plain = Math.min(tokenized.tokens.length, ...shifts.map(({ rows }) => tokens.length - rows));
        while (unsteered.length <= plain) unsteered.push(child(unsteered.at(-1), tokens[unsteered.length - 1]));
        let node = unsteered[plain];
        for (let position = plain; position < tokens.length; position++) {
          const starting = shifts.filter(({ rows }) => tokens.length - rows === position);
          const steering = starting.map(({ digest, layer, alpha }) => `${digest} ${layer} ${alpha}`).sort();
          node = child(node, [tokens[position], ...steering].join(" "));
        }
      }
    }
  }
  return nodes.size;
}
