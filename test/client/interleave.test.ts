import fc from "fast-check";
import { expect, test } from "vitest";
import { interleave } from "../../client/scoring/passes.js";

const pass = (phase, count, cacheGroup, tokens = 96) => ({
  reading: {},
  phase,
  cacheGroup,
  prompts: Array.from({ length: count }, (_, name) => ({ name, tokenized: { tokens: Array(tokens) } })),
});

test("passes of one group take turns on the same items, each turn under a name of its own", () => {
  const slices = interleave([pass("clean", 16, "test"), pass("swapped", 16, "test"), pass("role", 16)]);
  expect(slices.map((slice) => `${slice.phase} from ${slice.prompts[0].name}: ${slice.cacheGroup}`)).toEqual([
    "clean from 0: test 0",
    "swapped from 0: test 0",
    "clean from 8: test 1",
    "swapped from 8: test 1",
    "role from 0: undefined",
  ]);
});

test("every prompt of every pass is in one slice", () => {
  const shape = fc.tuple(fc.nat(60), fc.constantFrom("a", "b", undefined), fc.integer({ min: 1, max: 900 }));
  const property = fc.property(fc.array(shape, { maxLength: 6 }), (shapes) => {
    const passes = shapes.map((given, index) => pass(index, ...given));
    const slices = interleave(passes);
    for (const one of passes) {
      const names = slices.flatMap((slice) => (slice.phase === one.phase ? slice.prompts.map(({ name }) => name) : []));
      expect(names).toEqual(one.prompts.map(({ name }) => name));
    }
  });
  fc.assert(property, { seed: 1 });
});
