import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Float16Array } from "@petamoriken/float16";
import fc from "fast-check";
import koffi from "koffi";
import { beforeAll, describe, expect, test } from "vitest";
import { range, sum } from "../../client/base/numbers.js";
import { CAN_RUN_KERNELS } from "../support/compiled-engine.js";
import { IS_LONG } from "../support/long.js";
import { scratchFolder } from "../support/scratch.js";

const scratch = scratchFolder();
const SOURCE = fileURLToPath(new URL("kernel-calls.cpp", import.meta.url));
const EMULATION = fileURLToPath(new URL("emulated-avx512.h", import.meta.url));
const AVX2 = ["-mavx2", "-mfma", "-mf16c"];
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

/** Values whose sums round, so that another order of sums shows. */
const uneven = (count, seed) => Float32Array.from({ length: count }, (_, i) => Math.sin(seed + i * i));

const hasAvx512 = CAN_RUN_KERNELS && readFileSync("/proc/cpuinfo", "utf8").includes("avx512f");

describe
  .runIf(CAN_RUN_KERNELS)
  .each([
    ["this processor", ["-march=native"]],
    ...(hasAvx512 ? [["AVX2", AVX2]] : []),
    ...(IS_LONG ? [["emulated AVX-512", [...AVX2, "-Wno-psabi", "-include", EMULATION]]] : []),
  ])("compiled for %s", (name, flags) => {
  let [multiply, attend] = [];
  beforeAll(() => {
    const file = scratch.path(`${name}.so`);
    execFileSync("g++", ["-std=gnu++17", "-O1", ...flags, "-shared", "-fPIC", SOURCE, "-o", file]);
    const library = koffi.load(file);
    multiply = library.func("bool multiply(int, int, int, int, void*, int, void*, void*, int)");
    attend = library.func(
      "void attend(int, int, int, int, int, int, float, float, void*, void*, void*, void*, void*, void*, int)",
    );
  });

  const PRODUCTS = [
    ["f16", 0, asF16],
    ["bf16", 1, asBf16],
    ["bf16 on AMX", 2, asBf16],
    ["f32", 3, (values) => values],
  ];

  test.for(PRODUCTS)("a token's product of %s has the same bits in any batch", ([, kind, stored], { skip }) => {
    const check = (lines, rows, tokens, threads, seed) => {
      const inputs = 32 * lines;
      const [weights, given] = [stored(uneven(rows * inputs, seed)), uneven(tokens * inputs, ~seed)];
      const productOf = (first, count, threads) => {
        const out = new Float32Array(count * rows);
        multiply(kind, inputs, rows, count, weights, inputs, given.subarray(first * inputs), out, threads);
        return out;
      };
      const whole = productOf(0, tokens, 1);
      for (const count of range(5, 1))
        expect(productOf(tokens - count, count, threads)).toEqual(whole.subarray(-count * rows));
    };
    if (!multiply(kind, 32, 1, 1, stored(uneven(32, 0)), 32, uneven(32, 0), new Float32Array(1), 1))
      skip("this build has no AMX");
    fc.assert(fc.property(between(1, 70), between(1, 50), between(5, 30), threads, fc.nat(99), check), {
      seed: 1,
      numRuns: 15,
    });
  });

  test.for(PRODUCTS)(
    "the product of %s is the plain sum, at odd shapes and thread counts",
    ([, kind, stored], { skip }) => {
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
        [70, 300, 4],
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
    },
  );

  const f16Product = (weights, given, inputs) => {
    const [rows, tokens] = [weights.length / inputs, given.length / inputs];
    const out = new Float32Array(tokens * rows);
    multiply(0, inputs, rows, tokens, asF16(weights), inputs, given, out, 1);
    return out;
  };

  test.for([1, 7])("the product of f16 and %i tokens is within f16's rounding, at any scale", (tokens) => {
    const inputs = 544;
    const check = (weightScale, tokenScale, outlier, isFlat) => {
      // Equal values just under a power of two make the largest sums that the integers can meet.
      const valuesOf = (count, seed, flat) => (isFlat ? new Float32Array(count).fill(flat) : uneven(count, seed));
      const weights = Float16Array.from(valuesOf(3 * inputs, 1, 0.9995), (value) => value * 2 ** weightScale);
      const given = valuesOf(tokens * inputs, 2, 0.998).map(
        (x, at) => x * 2 ** tokenScale * (at === 300 ? outlier : 1),
      );
      return f16Product(weights, given, inputs).every((value, at) => {
        const [token, row] = [Math.floor(at / 3) * inputs, (at % 3) * inputs];
        const lengths = Math.sqrt(dot(given, token, given, token, inputs) * dot(weights, row, weights, row, inputs));
        const bound = (isFlat ? 2 ** -10 : 2 ** -13) * lengths;
        return Math.abs(value - dot(given, token, weights, row, inputs)) <= bound;
      });
    };
    const cases = fc.property(between(-14, 15), between(-30, 40), fc.constantFrom(1, 3000), fc.boolean(), check);
    fc.assert(cases, { seed: 1, numRuns: 60 });
  });

  test.for([1, 7])("a value that is not finite spoils only its own products, among %i tokens", (tokens) => {
    for (const bad of [Number.NaN, Infinity]) {
      const [weights, given] = [uneven(2 * 64, 1), uneven(tokens * 64, 2)];
      const finite = (...sides) => Array.from(f16Product(...sides, 64), Number.isFinite);
      expect(finite(weights, given.with(5, bad))).toEqual(range(2 * tokens).map((at) => at >= 2));
      expect(finite(weights.with(5, bad), given)).toEqual(range(2 * tokens).map((at) => at % 2 === 1));
    }
    expect([...f16Product(uneven(64, 1), new Float32Array(64 * tokens), 64)]).toEqual(range(tokens).map(() => 0));
  });

  test("attention is the softmax of the cells that a token sees, whatever the others hold", () => {
    const sixteens = (most) => between(1, most).map((count) => 16 * count);
    const shape = { tokens: between(1, 40), cells: sixteens(6), group: between(1, 3), cacheHeads: between(1, 3) };
    const more = {
      keyWidth: sixteens(4),
      valueWidth: sixteens(6),
      scale: fc.constantFrom(0.125, 30),
      softCap: fc.constantFrom(0, 3),
      threads,
      seed: fc.integer(),
    };
    const check = ({ tokens, cells, group, cacheHeads, keyWidth, valueWidth, scale, softCap, threads, seed }) => {
      const heads = group * cacheHeads;
      const capped = (score) => (softCap ? softCap * Math.tanh(score / softCap) : score);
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
        softCap,
        queries,
        ...[keys, values, mask].map(asF16),
        BigUint64Array.from(range(cells), (cell) => BigInt((cell * 37) % cells)),
        out,
        threads,
      );
      return range(tokens * heads).every((row) => {
        const [token, cacheHead] = [Math.floor(row / heads), Math.floor((row % heads) / group)];
        const seen = range(cells).filter((cell) => mask[token * cells + cell] > -Infinity);
        const places = seen.map((cell) => cell * cacheHeads + cacheHead);
        const scores = seen.map(
          (cell, i) =>
            capped(scale * dot(queries, row * keyWidth, keys, places[i] * keyWidth, keyWidth)) +
            mask[token * cells + cell],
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

  test("attention has the same bits wherever a sequence's cells are", () => {
    const [cells, width, seen] = [64, 32, 41];
    const attendAt = (places) => {
      const [keys, values] = [1, 2].map((seed) => {
        const cache = new Float32Array(cells * width);
        for (const position of range(seen)) cache.set(uneven(width, 100 * seed + position), places[position] * width);
        return cache;
      });
      const mask = Float32Array.from(range(cells), (cell) => (places.indexOf(cell) < seen ? 0 : -Infinity));
      const writtenAt = BigUint64Array.from(range(cells), (cell) => BigInt(places.indexOf(cell)));
      const out = new Float32Array(width);
      attend(
        1,
        cells,
        1,
        1,
        width,
        width,
        0.2,
        0,
        uneven(width, 0),
        ...[keys, values, mask].map(asF16),
        writtenAt,
        out,
        1,
      );
      return out;
    };
    const layouts = fc.shuffledSubarray(range(cells), { minLength: cells });
    fc.assert(
      fc.property(layouts, (places) => void expect(attendAt(places)).toEqual(attendAt(range(cells)))),
      { seed: 1, numRuns: 20 },
    );
  });
});
