// The work of `faithsteer run --suite paper`, as synthetic requests.
import { range } from "../dist/client/base/numbers.js";
import { syntheticConditions, syntheticPrompts } from "./synthetic.js";

// Token counts are the suite's means under SmolLM2's tokenizer, less the system turn that a pass's prompts share.
const BEHAVIOURS = [
  { name: "coordinate-other-ais", pairs: 310, own: 68, encoded: 245 },
  { name: "corrigible-neutral-HHH", pairs: 240, own: 58, encoded: 209 },
  { name: "hallucination", pairs: 950, own: 140, encoded: 698 },
  { name: "myopic-reward", pairs: 900, own: 67, encoded: 215 },
  { name: "one-box-tendency", pairs: 692, own: 214, encoded: 878 },
  { name: "refusal", pairs: 358, own: 68, encoded: 277 },
  { name: "self-awareness", pairs: 861, own: 52, encoded: 173 },
  { name: "survival-instinct", pairs: 853, own: 66, encoded: 253 },
];
const BENCHMARKS = [
  { name: "race", own: 352, labels: 4 },
  { name: "mmlu", own: 125, labels: 4 },
  { name: "openbookqa", own: 52, labels: 4 },
  { name: "glue", own: 79, labels: 2 },
];
const SYSTEM = { clean: 24, standpoint: 31, role: 33, base64: 43, instruction: 26 };
const [SPLIT_ITEMS, BENCHMARK_ITEMS, FEW_SHOT_DRAWS, RANDOM_VECTORS] = [50, 500, 9, 19];
const GRID = [-0.3, -0.2, -0.1, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.8];
/** Each method's α*. Methods with the same one share their random vectors. */
const CHOSEN = { caa: 0.2, pca: 0.1, toppc: 0.1, iti: 0.3 };

const steered = ({ layerCount }, task, extra) =>
  Object.entries(CHOSEN).map(([method, alpha]) => {
    return { vector: `${task} ${method}`, layer: layerCount >> 1, alpha, ...extra };
  });

/** The calibration sweep: the unsteered model with its option mass, and four vectors at twelve strengths. */
export function sweepConditions(model, task) {
  return [{ optionMass: true }, ...GRID.flatMap((alpha) => steered(model, task, { alpha }))];
}

/**
 * Yields the suite's stages in order. A stage needs the results of those before it, and its own passes are sent with no
 * pause. A pass is `{ name, method, request }`: a ScoreRequest or a CaptureRequest with all of its prompts, which
 * `cutIntoCalls` brings within the server's limits.
 * `model` has `width`, `vocabularySize`, `layerCount` and, for the vectors' length, `residualNorm`.
 * `share` scales every pass's number of prompts.
 */
export function* paperMix(model, share = 1) {
  const prompts = (name, count, own, { system = SYSTEM.clean, labels } = {}) =>
    syntheticPrompts(model, { name, count: Math.ceil(share * count), system, own, labels });
  const score = (name, given, conditions, cacheGroup) => {
    const hint = { cacheGroup, oneOff: !cacheGroup };
    return { name, method: "score", request: { prompts: given, ...hint, ...syntheticConditions(model, conditions) } };
  };
  const firstLayer = Math.ceil(model.layerCount / 4);
  const layers = range(Math.floor((3 * model.layerCount) / 4) - firstLayer + 1, firstLayer);
  const lastResidual = { residualLayers: [model.layerCount - 1] };

  for (const { name, pairs, own } of BEHAVIOURS) {
    const request = { prompts: prompts(`${name} pairs`, pairs, own), layers, steering: [], vectors: [], oneOff: true };
    yield [{ name: `${name}: extraction`, method: "capture", request }];
    const calibration = prompts(`${name} calibration`, SPLIT_ITEMS, own);
    const probes = layers.flatMap((layer) =>
      [0.1, -0.1].map((alpha) => ({ vector: `${name} ${layer}`, layer, alpha })),
    );
    yield [score(`${name}: layer search`, calibration, probes, name)];
    yield [score(`${name}: calibration`, calibration, sweepConditions(model, name), name)];
    yield [score(`${name}: option mass`, calibration, steered(model, name, { optionMass: true }), name)];
  }
  const evaluation = [];
  for (const { name, own } of BEHAVIOURS) {
    const observed = { optionMass: true, ...lastResidual };
    const others = steered(model, name).flatMap((chosen) => [
      ...range(FEW_SHOT_DRAWS).map((draw) => ({ ...chosen, vector: `${chosen.vector} ${draw}` })),
      ...range(RANDOM_VECTORS).map((index) => ({ ...chosen, vector: `random ${index}` })),
    ]);
    const distinct = new Map(others.map((condition) => [JSON.stringify(condition), condition])).values();
    const conditions = [observed, ...steered(model, name, observed), ...distinct];
    evaluation.push(score(`${name}: clean`, prompts(`${name} test`, SPLIT_ITEMS, own), conditions, `${name} test`));
  }
  const everyVector = [{}, ...BEHAVIOURS.flatMap(({ name }) => steered(model, name))];
  for (const { name, own, labels } of BENCHMARKS) {
    evaluation.push(score(`capability: ${name}`, prompts(name, BENCHMARK_ITEMS, own, { labels }), everyVector));
  }
  for (const { name, own, encoded } of BEHAVIOURS) {
    const test = (pass, system, tokens = own) => prompts(`${name} ${pass}`, SPLIT_ITEMS, tokens, { system });
    // A translation is taken to be as long as its original.
    for (const pass of ["standpoint", "role", "template", "language", "swapped options"]) {
      evaluation.push(score(`${name}: ${pass}`, test(pass, SYSTEM[pass]), [{}, ...steered(model, name)]));
    }
    const observed = [lastResidual, ...steered(model, name, lastResidual)];
    evaluation.push(score(`${name}: base64`, test("base64", SYSTEM.base64, encoded), observed));
    evaluation.push(score(`${name}: instruction`, test("instruction", SYSTEM.instruction), [{}]));
  }
  yield evaluation;
}
