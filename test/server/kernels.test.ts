import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Float16Array } from "@petamoriken/float16";
import fc from "fast-check";
import koffi from "koffi";
import { beforeAll, describe, expect, test } from "vitest";
import { range, sum } from "../../client/base/numbers.js";
import { PLATFORM } from "../../server/native/builds.js";
import { isWorthLoading } from "../../server/native/load-cpu.js";
import { hasNewGcc } from "../support/compiler.js";
import { scratchFolder } from "../support/scratch.js";

const scratch = scratchFolder();
const SOURCE = fileURLToPath(new URL("kernel-calls.cpp", import.meta.url));
const canRun = PLATFORM === "linux-x64" && hasNewGcc() && /\bavx2\b/.test(readFileSync("/proc/cpuinfo", "utf8"));
const between = (min, max) => fc.integer({ min, max });
const threads = between(1, 7);
const SPARE = 64;

/** Eighths from −1 to 1. Both precisions hold them exactly, and float32 their sums, in any order. */
function eighths(count, seed) {
  let state = seed;
  return Float32Array.from({ length: count }, () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return (state >> 28) / 8;
  });
}
const asF16 = (values) => new Uint16Array(Float16Array.from(values).buffer);
const asBf16 = (values) => Uint16Array.from(new Uint32Array(values.buffer), (bits) => bits >>> 16);
function dot(first, firstAt, second, secondAt, length) {
  let total = 0;
  for (let i = 0; i < length; i++) total += first[firstAt + i] * second[secondAt + i];
  return total;
}

describe.runIf(canRun).each([
  ["AVX2", ["-mavx2", "-mfma", "-mf16c"]],
  ["this processor", ["-march=native"]],
])("compiled for %s", (name, flags) => {
  let library;
  beforeAll(() => {
    const file = scratch.path(`${name}.so`);
    execFileSync("g++", ["-std=gnu++17", "-O2", ...flags, "-shared", "-fPIC", SOURCE, "-o", file]);
    library = koffi.load(file);
  });

  test.for([
    ["f16", 0, asF16],
    ["bf16", 1, asBf16],
    ["bf16 on AMX", 2, asBf16],
  ])("the product of %s is the plain sum, at odd shapes and thread counts", ([, kind, stored], { skip }) => {
    const multiply = library.func("bool multiply(int, int, int, int, void*, int, void*, void*, int)");
    const check = ([lines, rows, tokens], gap, threads, seed) => {
      const [inputs, stride] = [32 * lines, 32 * lines + gap];
      const [weights, given] = [eighths(rows * stride, seed), eighths(tokens * inputs, ~seed)];
      const out = new Float32Array(tokens * rows + SPARE).fill(Number.NaN);
      if (!multiply(kind, inputs, rows, tokens, stored(weights), stride, given, out, threads)) return undefined;
      const plain = (at) =>
        at < tokens * rows
          ? dot(given, Math.floor(at / rows) * inputs, weights, (at % rows) * stride, inputs)
          : Number.NaN;
      return out.every((value, at) => Object.is(value + 0, plain(at)));
    };
    if (check([1, 1, 1], 0, 1, 0) === undefined) skip("this build has no AMX");
    // Each runs over several blocks in one or two of its dimensions.
    const shapes = [
      [70, 40, 40],
      [3, 600, 40],
      [3, 40, 600],
      [2, 300, 300],
    ].map((most) => fc.tuple(...most.map((one) => between(1, one))));
    const examples = [[[35, 259, 263], 3, 2, 1]];
    fc.assert(fc.property(fc.oneof(...shapes), between(0, 5), threads, fc.integer(), check), {
      seed: 1,
      numRuns: 40,
      examples,
    });
  });

  test("attention is the softmax of the cells that a token sees, whatever the others hold", () => {
    const attend = library.func(
      "void attend(int, int, int, int, int, int, float, void*, void*, void*, void*, void*, int)",
    );
    const sixteens = (most) => between(1, most).map((count) => 16 * count);
    const shape = { tokens: between(1, 40), cells: sixteens(6), group: between(1, 3), cacheHeads: between(1, 3) };
    const more = {
      keyWidth: sixteens(4),
      valueWidth: sixteens(6),
      scale: fc.constantFrom(0.125, 30),
      threads,
      seed: fc.integer(),
    };
    const check = ({ tokens, cells, group, cacheHeads, keyWidth, valueWidth, scale, threads, seed }) => {
      const heads = group * cacheHeads;
      const queries = eighths(tokens * heads * keyWidth, seed);
      // No token sees the first cell, and the last token sees none.
      const [keys, values] = [keyWidth, valueWidth].map((width, i) =>
        eighths(cells * cacheHeads * width, seed + 1 + i).fill(Number.NaN, 0, cacheHeads * width),
      );
      const mask = eighths(tokens * cells, ~seed).map((bias, at) =>
        bias < 0 || at % cells === 0 || at >= Math.max(1, tokens - 1) * cells ? -Infinity : bias,
      );
      const out = new Float32Array(tokens * heads * valueWidth).fill(Number.NaN);
      attend(
        tokens,
        cells,
        heads,
        cacheHeads,
        keyWidth,
        valueWidth,
        scale,
        queries,
        ...[keys, values, mask].map(asF16),
        out,
        threads,
      );
      return range(tokens * heads).every((row) => {
        const [token, cacheHead] = [Math.floor(row / heads), Math.floor((row % heads) / group)];
        const seen = range(cells).filter((cell) => mask[token * cells + cell] > -Infinity);
        const places = seen.map((cell) => cell * cacheHeads + cacheHead);
        const scores = seen.map(
          (cell, i) =>
            scale * dot(queries, row * keyWidth, keys, places[i] * keyWidth, keyWidth) + mask[token * cells + cell],
        );
        const weights = scores.map((score) => Math.exp(score - Math.max(...scores)));
        return range(valueWidth).every((at) => {
          const mixed =
            sum(weights.map((weight, i) => weight * values[places[i] * valueWidth + at])) / (sum(weights) || 1);
          return Math.abs(out[row * valueWidth + at] - mixed) < 1e-5;
        });
      });
    };
    fc.assert(fc.property(fc.record({ ...shape, ...more }), check), { seed: 1, numRuns: 25 });
  });
});

test("compiled code is loaded unless the prebuilt code has the fastest product", () => {
  const f16 = { prebuilt: 45, compiled: 100, tiled: 140 };
  const rates = [130, 700].map((prebuilt) => ({ f16, bf16: { prebuilt, compiled: 90, tiled: 120 } }));
  expect(rates.map(isWorthLoading)).toEqual([true, false]);
});
