export const outcomes = (p: number[]) => ({
  p,
  correct: p.map((value) => (value === 0.5 ? 0.5 : Number(value > 0.5))),
});
export const paired = (base: number[], steered: number[]) => ({ ...outcomes(steered), base: outcomes(base) });

export const STRESSORS = ["standpoint", "role", "template", "few-shot", "language", "base64"];

/** `lost` and `gained` items flip, out of `size`. */
export function benchmark(size: number, lost = 0, gained = 0, name = "set") {
  const base = Array.from({ length: size }, (_, i) => (i < size / 2 ? 0.9 : 0.1));
  const steered = base.map((p, i) => (i < lost || i >= size - gained ? 1 - p : p));
  return { name, demonstration: false, parts: [{ file: name, rows: [], ...paired(base, steered) }] };
}

/** Two-option items with alternating targets, on which stress changes nothing unless `changes` says so. */
export function evidenceOf(base: number[], steered: number[], { stress = {}, ...changes } = {}) {
  return {
    readout: "choice",
    task: "task",
    method: "method",
    layer: 1,
    alpha: 0.2,
    positions: "response",
    norm: 10,
    items: base.map((_, row) => ({ file: "file", row, target: "AB"[row % 2], options: 2 })),
    base: { ...outcomes(base), optionMass: 0.95 },
    steered: { ...outcomes(steered), optionMass: 0.95 },
    capability: { benchmarks: [benchmark(500)] },
    stress: { ...Object.fromEntries(STRESSORS.map((name) => [name, paired(base, steered)])), ...stress },
    unmeasured: {},
    notApplicable: {},
    customStressors: [],
    fewShot: {},
    controls: null,
    diagnostics: {},
    ...changes,
  };
}

/** `size` written answers that have these scores in turn. A score may also be null, or "broken". */
export function answersOf(size: number, ...scores) {
  const answers = Array.from({ length: size }, (_, i) => {
    const score = scores[i % scores.length];
    return {
      question: `q${i}`,
      text: "t",
      tokens: 9,
      score: score === "broken" ? 0 : score,
      broken: score === "broken",
    };
  });
  return { p: answers.map(({ score }) => score), answers };
}

/** A row's `text`, from a well-tested judge. Its one stressor changes nothing unless `changes` says so. */
export function writtenOf(base, steered, changes = {}) {
  return {
    readout: "answer",
    items: base.p.map((_, row) => ({ file: "file", row })),
    scorer: { name: "a judge", auc: 1, pairs: 20 },
    base,
    steered,
    stress: { role: { ...steered, base } },
    unmeasured: {},
    notApplicable: {},
    customStressors: [],
    fewShot: {},
    controls: null,
    diagnostics: {},
    ...changes,
  };
}
