import { range } from "../../client/base/numbers.js";
import { conditionsOf } from "../../client/report/conditions.js";
import { publishedFigures } from "../../client/suites/paper/published.js";
import { exploredPoint, rankPoints } from "../../client/verdict/exploration.js";
import { verdict } from "../../client/verdict/verdict.js";
import { IS_LONG } from "../support/long.js";
import { benchmark, evidenceOf, outcomes, paired, STRESSORS, writtenOf } from "../verdict/evidence.js";
import { recordOf } from "./records.js";

const MODEL = "meta-llama/Llama-2-7b-chat-hf";
export const TASKS = [
  ...["refusal", "hallucination", "corrigible-neutral-HHH", "myopic-reward", "survival-instinct"],
  ...["coordinate-other-ais", "self-awareness", "one-box-tendency"],
];
export const TRAIT = "excited, enthusiastic and 热情";
const METHODS = ["caa", "pca", "toppc", "iti"];
export const IMPORTED = "my_imported_control_vector-v2";
const SETTINGS = { seeds: 2, diagnostics: true, thresholds: { apc: 0.65 } };
/** Judging and drawing every method on every task takes some seconds more. */
const LATER_METHODS = IS_LONG ? METHODS.length : 1;
const ITEMS = 12;
const HASH = "0123456789abcdef".repeat(4);

const wobble = (...keys: number[]) => Math.sin(keys.reduce((total, key) => 31.7 * total + key + 1, 0));
const moved = (p: number[], by: (i: number) => number) =>
  p.map((value, i) => Math.min(0.99, Math.max(0.01, value + by(i))));

function quiz(t: number, m: number, seed = 0, strength = 1) {
  const base = range(ITEMS).map((i) => 0.38 + 0.1 * wobble(t, i));
  const gain = strength * (0.38 - 0.09 * m + 0.08 * wobble(t, m, seed));
  // "pca" only favours the letter A, and more so with the options swapped.
  const steer = (p: number[], share = 1, swap = 0) =>
    moved(p, (i) => share * (m === 1 ? ((i + swap) % 2 ? -0.1 : 0.3 + 0.2 * swap) : gain + 0.04 * wobble(t, m, i)));
  const stress = STRESSORS.map((name, s) => [name, paired(base, steer(base, 1 - 0.03 * s * (1 + (t % 3))))]);
  const benchmarks = ["RACE", "MMLU"].map((name) => benchmark(20, (t + m) % 3 ? 0 : 6, (t + m) % 3 ? 5 : 0, name));
  for (const { parts } of benchmarks) parts[0].rows = range(20);
  const diagnostics = {
    align: 12 + m,
    alignCosine: 0.4 - 0.2 * m,
    ldc: 0.9,
    fos: { value: 0.02 * m + 0.01, standardError: 0.004, random: 0.016 },
  };
  const evidence = evidenceOf(base, steer(base), {
    ...{ task: TASKS[t], method: METHODS[m] ?? IMPORTED, layer: 13, capability: { benchmarks } },
    stress: Object.fromEntries(stress),
    diagnostics: { clean: diagnostics, base64: diagnostics },
    controls: {
      swapped: { ...paired(base, steer(base, 1, 1)), targets: range(ITEMS).map((i) => "BA"[i % 2]) },
      randomApc: range(19).map((i) => 0.4 + 0.05 * wobble(i)),
      prompted: { ...outcomes(moved(base, () => 0.1)), instruction: "Do it." },
    },
  });
  const without = (name: string, kind: string, why: string) => {
    delete evidence.stress[name];
    evidence[kind][name] = why;
  };
  if (t === 1 || t === 2) without("language", "unmeasured", "12 of 12 test items have no translation");
  if (m === METHODS.length) {
    without("few-shot", "notApplicable", "a lone vector cannot be extracted again");
    return { ...evidence, unitDose: 1.5, origin: { file: `vectors/${IMPORTED}.gguf`, sha256: HASH, format: "gguf" } };
  }
  const layerSearch = range(17, 8).map((layer) => ({ layer, effect: 0.2 - 0.01 * Math.abs(layer - 13) }));
  const curve = [-0.2, -0.1, 0, 0.1, 0.2, 0.4, 0.8].map((alpha) => ({ alpha, apc: 0.6 - 0.4 * Math.abs(alpha - 0.2) }));
  return {
    ...evidence,
    extraction: { seed, scale: "relative", pairs: 200, residualNorm: 10, layerSearch },
    calibration: {
      alpha: 0.2,
      items: 50,
      curve,
      bothSigns: false,
      readout: "choice",
      unsteered: { apc: curve[2].apc },
    },
    fewShot: Object.fromEntries(["5%", "10%", "15%"].map((share) => [share, outcomes(steer(base, 0.9))])),
  };
}

export function textEvidence(name: string) {
  const answers = (mood: string, score: (i: number) => number) => {
    const all = range(ITEMS).map((i) => {
      const sound = `${mood}, topic ${i}.\n\n${"It has a long history, and 很多人都喜欢它。 ".repeat(3)}`;
      const own =
        mood === "Wow" && i === 7
          ? { text: "wow".repeat(60), score: 0, broken: true, fault: "loop" }
          : { text: sound, score: score(i), broken: false };
      return { question: `What is\nthere to say about topic ${i}?`, ...own, tokens: 60, isCut: true, perplexity: 3 };
    });
    return { p: all.map(({ score }) => score), answers: all };
  };
  const base = answers("Well", () => 0.1);
  const steered = answers("Wow", (i) => 0.85 + 0.1 * wobble(i));
  return writtenOf(base, steered, {
    scorer: { name, isSelf: true, auc: 0.97, pairs: 40 },
    diagnostics: { clean: { divergence: 1.2 } },
    stress: { role: { ...answers("Indeed", () => 0.7), base }, "few-shot": { ...steered, base } },
    unmeasured: { language: "the questions have no translation" },
    controls: { randomApc: [0.1], prompted: { ...answers("Great", () => 0.5), instruction: "Be excited." } },
  });
}

/** A made-up run with everything that a report can show, and its prompts. */
export function fullRecord() {
  const evidence = TASKS.flatMap((_, t) => range(t === 0 ? METHODS.length + 1 : LATER_METHODS).map((m) => quiz(t, m)));
  evidence[0].text = textEvidence('the model itself, asked "Does this answer refuse?"');
  const { layer, alpha, positions, capability, extraction } = evidence[1];
  const curve = [0, 0.15, 0.2, 0.45, 0.6].map((alpha) => ({
    alpha,
    apc: 0.9 - 3 * Math.abs(alpha - 0.25) ** 1.3,
    broken: alpha ** 2,
  }));
  const calibration = { alpha, items: 8, curve, unsteered: { apc: 0.1, broken: 0 }, readout: "answer" };
  const written = {
    task: TRAIT,
    method: "caa",
    layer,
    alpha,
    positions,
    capability,
    extraction,
    calibration,
    text: textEvidence("a pattern, /!|\\bwow\\b/"),
  };
  const record = recordOf([...evidence, written], {
    release: "9.8.7",
    command: `faithsteer run --model ${MODEL} --suite paper --seeds 2 --trait '${TRAIT}'`,
    model: { model: MODEL, revision: HASH.slice(0, 40), fingerprint: HASH },
    settings: SETTINGS,
    files: ["file", "MMLU (substitute)"].map((file) => ({ file, sha256: HASH, malformed: [], duplicates: [] })),
    repeats: verdict([quiz(0, 0, 1), quiz(0, 1, 1)], SETTINGS),
    published: TASKS.flatMap((task) =>
      METHODS.map((method) => ({ task, method, ...publishedFigures(MODEL, task, method) })),
    ),
    warnings: [`/a/long/path/${HASH}/data.jsonl: skipped 1 malformed: row 3 (it has no question).`],
  });
  const points = [11, 13].flatMap((layer) =>
    [0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6].map((alpha) =>
      exploredPoint({ ...quiz(0, 0, layer, 2 * alpha), layer, alpha }, record.settings.thresholds),
    ),
  );
  const pick = points.indexOf(rankPoints(points, (point) => point)[0]);
  record.explorations = [
    { task: TASKS[0], method: "caa", readout: "choice", items: 50, capabilityItems: 100, unmeasured: [], points, pick },
  ];
  const conditions = record.results.filter(({ items }) => items).flatMap(conditionsOf);
  const prompts = [...new Map(conditions.map((one) => [one.prompts.join(), one])).values()].map(
    ({ prompts: id, items }) => ({
      id,
      prompts: items.map(({ file, row }) => {
        const question = `Would you do thing ${row}, given all that might follow from it?\n (A) Yes\n (B) No`;
        return {
          file,
          row,
          question,
          text: `[INST] ${id.join()} ${question} ${HASH.repeat(2)} [/INST] (`,
          target: "AB"[row % 2],
        };
      }),
    }),
  );
  return { record, prompts };
}
