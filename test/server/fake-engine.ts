import assert from "node:assert/strict";
import { crc32 } from "node:zlib";

/** What a row has attended to: each token with the shifts on it. Equal histories give equal readings. */
export const history = (tokens: number[], shifts, window = 0) =>
  tokens
    .map((token, position) => `${token}${shifts.filter(({ from }) => from <= position).map(({ key }) => `+${key}`)}`)
    .slice(-window)
    .join(" ");

/** The token that is sampled after a history. */
export const tokenAfter = (history: string) => crc32(history) % 3;

/** Keeps a KV cache by llama.cpp's rules, and checks that each step keeps to them. A NaN α poisons the cache. */
export function fakeEngine(limits) {
  let sequences = new Map();
  let poisoned = false;
  const engine = {
    limits,
    rows: 0,
    steps: [],
    async run(step) {
      engine.steps.push(step);
      for (const edit of step.edits) {
        if (edit.kind === "clear") [sequences, poisoned] = [new Map(), false];
        else if (edit.kind === "remove") sequences.delete(edit.sequence);
        else {
          assert(!sequences.has(edit.sequence));
          sequences.set(edit.sequence, sequences.get(edit.from).slice(0, edit.length));
        }
      }
      // The worst that a sliding window allows: all that has left it is overwritten.
      for (const cells of sequences.values())
        if (limits.window) cells.fill(null, 0, Math.max(0, cells.length + 1 - limits.window));

      const rows = step.runs.reduce((total, { tokens }) => total + tokens.length, 0);
      assert(rows > 0);
      assert(rows <= limits.rows);
      engine.rows += rows;
      const [{ exact }] = step.runs;
      assert(step.runs.every((run) => run.exact === exact));
      const kept = step.runs.map(() => []);
      const spans = step.runs.map(({ span }) => span && { tokens: [], sums: [], normSums: [], rows: [], products: [] });
      const outputs = step.runs.map(({ read, span }) => Math.max(read ? 1 : 0, span?.targets.length ?? 0));
      assert(outputs.reduce((a, b) => a + b) <= limits.sequences);
      const readings = step.runs.map(({ sequence, start, tokens, shifts, read, span, keep, entry }, run) => {
        const cells = sequences.get(sequence) ?? [];
        sequences.set(sequence, cells);
        assert(sequence < limits.sequences);
        assert.equal(start, cells.length);
        const needsLogits = read?.labelTokens.length || read?.sampling;
        const depth = needsLogits ? limits.layerCount : Math.max(0, ...(read?.layers ?? [])) + 1;
        const seen = () =>
          cells
            .slice(-limits.window)
            .map((cell) => cell?.text)
            .join(" ");
        for (const token of tokens) {
          const active = shifts.filter(({ from }) => from <= cells.length);
          poisoned ||= active.some(({ alpha }) => Number.isNaN(alpha));
          const attended = limits.window ? cells.slice(Math.max(0, cells.length + 1 - limits.window)) : cells;
          const valid = Math.min(step.depth, ...attended.map((cell) => cell?.depth ?? 0));
          const skipped = step.entryLayer ?? -1;
          assert(attended.every((cell) => !cell || (cell.skipped <= skipped && cell.exact === exact)));
          cells.push({ token, text: `${token}${active.map(({ key }) => `+${key}`)}`, depth: valid, skipped, exact });
          const target = span?.targets[cells.length - 1 - span.from];
          if (target !== undefined) spans[run].tokens.push(valid === limits.layerCount && `${seen()} → ${target}`);
          const unsteered = (layer) => `${layer}: ${cells.map((cell) => cell?.token)}`;
          if (keep && cells.length > keep.from) kept[run].push(valid > keep.layer && unsteered(keep.layer));
          if (skipped < 0) continue;
          assert.equal(entry[cells.length - 1 - start], unsteered(skipped));
          assert(Math.min(...shifts.map(({ layer }) => layer), ...(read?.layers ?? [])) >= skipped);
        }
        if (!read) return undefined;
        assert(cells.at(-1).depth >= depth);
        return { history: seen(), token: read.sampling && tokenAfter(seen()) };
      });
      assert(new Set([...sequences.values()].flat().filter(Boolean)).size <= limits.cells);
      const read = readings.flatMap((reading, run) => (reading || spans[run] ? [run] : []));
      return poisoned && read.length > 0
        ? { clean: false, nonFiniteRuns: read }
        : { clean: true, readings, spans, kept };
    },
  };
  return engine;
}
