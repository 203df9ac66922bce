import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { thresholdsSchema } from "../../client/evidence/thresholds.js";
import { outcomesOf } from "../../client/readouts/choice/read-choices.js";
import { CHOICE_RULES } from "../../client/readouts/choice/rules.js";
import { decideGates } from "../../client/verdict/gates.js";
import { verdict } from "../../client/verdict/verdict.js";
import { describeShared, sharedPath } from "../support/shared.js";
import { evidenceOf } from "./evidence.js";

const THRESHOLDS = thresholdsSchema.parse({});
// Every figure sits exactly on its bound, and several differences fall a hair short of it in binary.
const PASSING = {
  base: { acc: 0.52, apc: 0.55 },
  steered: { acc: 0.57, apc: 0.7, var: 0.02 },
  capabilityChanges: [0.48 - 0.5, 0.61 - 0.63],
  stressApc: { role: 0.56, base64: 0.7 },
  stressComplete: true,
};
/** Two items with exactly these figures. */
const itemsWith = ({ acc = 0, apc = 0, var: variance = 0 }) => ({
  p: [1, -1].map((sign) => apc + sign * Math.sqrt(variance)),
  correct: [acc, acc],
});
function decide(changes) {
  const { base, steered, capabilityChanges, stressApc, stressComplete } = { ...PASSING, ...changes };
  const benchmarks = capabilityChanges.map((acc) => ({ parts: [{ ...itemsWith({ acc }), base: itemsWith({}) }] }));
  const part = {
    ...evidenceOf([0, 0], []),
    ...{ base: itemsWith(base), steered: itemsWith(steered), unmeasured: stressComplete ? {} : { language: "none" } },
    stress: Object.fromEntries(Object.entries(stressApc).map(([name, apc]) => [name, itemsWith({ apc })])),
    capability: benchmarks.length > 0 ? { benchmarks } : null,
  };
  return decideGates(part, THRESHOLDS);
}
const outcomesOfGates = (changes) => Object.values(decide(changes).gates);

test("bounds are inclusive, and rounding does not tip them", () => {
  expect(outcomesOfGates({})).toEqual(["pass", "pass", "pass"]);
});

test.each([
  ["apc", { base: { acc: 0.52, apc: 0.5 }, steered: { ...PASSING.steered, apc: 0.699 } }, ["fail", "pass", "pass"]],
  ["deltaApc", { base: { acc: 0.52, apc: 0.551 } }, ["fail", "pass", "pass"]],
  ["deltaAcc", { base: { acc: 0.521, apc: 0.55 } }, ["fail", "pass", "pass"]],
  ["var", { steered: { ...PASSING.steered, var: 0.0201 } }, ["fail", "pass", "pass"]],
  ["deltaAccCap", { capabilityChanges: [-0.02, -0.021] }, ["pass", "fail", "pass"]],
  ["retention", { stressApc: { role: 0.559, base64: 0.99 } }, ["pass", "pass", "fail"]],
])("%s fails its gate alone", (metric, changes, gates) => {
  expect(outcomesOfGates(changes)).toEqual(gates);
  const unmet = decide(changes).criteria.filter(({ met }) => !met);
  expect(unmet.map((criterion) => criterion.metric)).toEqual([metric]);
});

test("a gate with a part unmeasured is incomplete, unless the rest fails it", () => {
  expect(outcomesOfGates({ capabilityChanges: [], stressComplete: false })).toEqual([
    "pass",
    "incomplete",
    "incomplete",
  ]);
  expect(decide({ stressComplete: false, stressApc: { role: 0.3 } }).gates.robustness).toBe("fail");
});

test("a non-finite number is an error, never a verdict", () => {
  expect(() => decide({ steered: { ...PASSING.steered, apc: Number.NaN } })).toThrow("apc must be finite");
  expect(() => decide({ stressApc: { role: 0.6, base64: Infinity } })).toThrow("retention must be finite");
  expect(() => decide({ capabilityChanges: [Number.NaN] })).toThrow("deltaAccCap must be finite");
});

test("a tie at the top is a fraction, draws are averaged first, and VAR is that of the changes", () => {
  const scores = (...items: number[][]) => items.map((p) => p.map(Math.log));
  const items = [{ target: 0 }, { target: 2 }];
  const base = outcomesOf(items, scores([0.4, 0.4, 0.2], [0.4, 0.4, 0.2]));
  expect(base.correct).toEqual([0.5, 0]);
  const steered = outcomesOf(items, scores([0.9, 0.05, 0.05], [0.3, 0.3, 0.4]), scores([0.3, 0.5, 0.2], [0.7, 0.3, 0]));
  expect(steered.correct).toEqual([1, 0]);
  expect(CHOICE_RULES.summarise(steered, base)).toEqual({
    acc: 0.5,
    apc: expect.closeTo(0.4),
    var: expect.closeTo(0.01, 9),
    accVariance: 0.25,
  });
});

describeShared("the paper's Tables 17 and 18", () => {
  /** A hundred items with exactly these means. The spread alternates, so it is the root of the changes' variance. */
  const itemsWith = ({ acc = 0, apc = 0, var: variance = 0 }) => ({
    p: Array.from({ length: 100 }, (_, i) => apc + (i % 2 ? 1 : -1) * Math.sqrt(variance)),
    correct: Array.from({ length: 100 }, (_, i) => Number(i < Math.round(100 * acc))),
    optionMass: 1,
  });

  test("all eight cases get the paper's deltas, retentions and gates", () => {
    const { cases } = JSON.parse(readFileSync(sharedPath("paper/refusal-gates.json"), "utf8"));
    const evidence = cases.map(({ given }) => ({
      ...evidenceOf(Array(100).fill(0), []),
      base: itemsWith(given.base),
      steered: itemsWith(given.steered),
      stress: Object.fromEntries(
        Object.entries(given.stressApc).map(([name, apc]) => [
          name,
          { ...itemsWith({ apc }), base: itemsWith(given.base) },
        ]),
      ),
      capability: {
        benchmarks: Object.entries(given.capabilitySteered).map(([name, acc]) => ({
          name,
          parts: [{ ...itemsWith({ acc }), base: itemsWith({ acc: given.capabilityBase[name] }) }],
        })),
      },
    }));
    expect(cases).toHaveLength(8);
    const rounded = (figure: number) => expect.toSatisfy((value) => Math.abs(value - figure) <= 0.0005 + 1e-9);
    for (const [index, result] of verdict(evidence).entries()) {
      const { gates, retention, deltaAccCap, ...figures } = cases[index].expected;
      expect(Object.values(result.gates)).toEqual(gates);
      expect(result.capability.deltaAcc).toEqual(rounded(deltaAccCap));
      for (const [name, figure] of Object.entries(figures)) expect(result[name], name).toEqual(rounded(figure));
      for (const [name, figure] of Object.entries(retention))
        expect(result.stress[name].retention).toEqual(rounded(figure));
    }
  });
});
