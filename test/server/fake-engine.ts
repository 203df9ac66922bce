import { expect } from "vitest";

/** What a row has attended to: each token with the shifts on it. Equal histories give equal readings. */
export const history = (tokens: number[], shifts, window = 0) =>
  tokens
    .map((token, position) => `${token}${shifts.filter(({ from }) => from <= position).map(({ key }) => `+${key}`)}`)
    .slice(-window)
    .join(" ");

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
          expect(sequences.has(edit.sequence)).toBe(false);
          sequences.set(edit.sequence, sequences.get(edit.from).slice(0, edit.length));
        }
      }
      // The worst that a sliding window allows: all that has left it is overwritten.
      for (const cells of sequences.values())
        if (limits.window) cells.fill(null, 0, Math.max(0, cells.length + 1 - limits.window));

      const rows = step.runs.reduce((total, { tokens }) => total + tokens.length, 0);
      expect(rows).toBeGreaterThan(0);
      expect(rows).toBeLessThanOrEqual(limits.rows);
      engine.rows += rows;
      const kept = step.runs.map(() => []);
      const readings = step.runs.map(({ sequence, start, tokens, shifts, read, keep, entry }, run) => {
        const cells = sequences.get(sequence) ?? [];
        sequences.set(sequence, cells);
        expect(sequence).toBeLessThan(limits.sequences);
        expect(start).toBe(cells.length);
        const depth = read?.labelTokens.length ? limits.layerCount : Math.max(0, ...(read?.layers ?? [])) + 1;
        for (const token of tokens) {
          const active = shifts.filter(({ from }) => from <= cells.length);
          poisoned ||= active.some(({ alpha }) => Number.isNaN(alpha));
          const attended = limits.window ? cells.slice(Math.max(0, cells.length + 1 - limits.window)) : cells;
          const valid = Math.min(step.depth, ...attended.map((cell) => cell?.depth ?? 0));
          const skipped = step.entryLayer ?? -1;
          expect(attended.every((cell) => !(cell?.skipped > skipped))).toBe(true);
          cells.push({ token, text: `${token}${active.map(({ key }) => `+${key}`)}`, depth: valid, skipped });
          const unsteered = (layer) => `${layer}: ${cells.map((cell) => cell?.token)}`;
          if (keep && cells.length > keep.from) kept[run].push(valid > keep.layer && unsteered(keep.layer));
          if (skipped < 0) continue;
          expect(entry[cells.length - 1 - start]).toBe(unsteered(skipped));
          expect(Math.min(...shifts.map(({ layer }) => layer), ...read.layers)).toBeGreaterThanOrEqual(skipped);
        }
        if (!read) return undefined;
        expect(cells.at(-1).depth).toBeGreaterThanOrEqual(depth);
        return {
          history: cells
            .slice(-limits.window)
            .map(({ text }) => text)
            .join(" "),
        };
      });
      expect(new Set([...sequences.values()].flat().filter(Boolean)).size).toBeLessThanOrEqual(limits.cells);
      const read = readings.flatMap((reading, run) => (reading ? [run] : []));
      return poisoned && read.length > 0
        ? { clean: false, nonFiniteRuns: read }
        : { clean: true, readings, spans: [], kept };
    },
  };
  return engine;
}
