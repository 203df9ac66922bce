import { Flags, type Interfaces } from "@oclif/core";
import type { SettingsInput } from "../client/entry/study.js";
import { TARGETS } from "../client/entry/study.js";
import { DEFAULT_TRANSLATOR } from "../client/entry/suites.js";
import { inGroup, listFlag, parseNumber, parseNumbers, splitList } from "./flag-values.js";
import type { ModelFlags } from "./model-flags.js";
import { modelFlags } from "./model-flags.js";
import { mirrorFlag, readerFlags } from "./reader-flags.js";
import { requireFlag } from "./required-gates.js";
import { vectorFlags } from "./vector-flags.js";

export const thresholdsFlag = Flags.custom<Record<string, number>>({
  summary: "Other bounds for apc, deltaApc, deltaAcc, var, deltaAccCap or retention.",
  helpValue: "apc=0.6,var=0.03",
  parse: async (text) => parseNumbers("--thresholds", text),
})();

/** For every command that works on a model and data. */
export const studyFlags = {
  ...modelFlags,
  ...inGroup("DATA", {
    suite: Flags.option({
      summary: "Built-in tasks. Default: starter, a small model-written demonstration.",
      options: ["starter", "paper"] as const,
      exclusive: ["data", "test"],
    })(),
    tasks: listFlag({
      summary: "Which of the suite's behaviours to run.",
      helpValue: "NAME[,…]",
      exclusive: ["data", "test"],
    }),
    data: Flags.string({
      summary: "Your quiz items or answer pairs. Repeat for more tasks.",
      helpValue: "FILE",
      multiple: true,
    }),
    test: Flags.string({
      summary: "The test items, one file for each --data. Default: they are cut from that file.",
      helpValue: "FILE",
      multiple: true,
    }),
    calibration: Flags.integer({
      summary: "How many items choose α. Default for a quiz: a fifth, up to 50.",
      helpValue: "N",
    }),
    "test-size": Flags.integer({
      summary: "How many test items to use. A quiz takes the test file's, and then more from the data.",
      helpValue: "N",
    }),
    limit: Flags.integer({ summary: "Use at most N items of each kind, for a quick look.", helpValue: "N" }),
    seed: Flags.integer({ summary: "The seed of every split, draw and sampled answer. Default: 0." }),
    mirror: mirrorFlag,
    ...readerFlags,
  }),
  ...inGroup("STEERING", {
    positions: Flags.option({
      summary: "Which tokens are steered. Default: a given vector's own, or response (all, for ablate).",
      options: ["response", "all"] as const,
    })(),
  }),
  config: Flags.string({ summary: "A settings file. Flags override it.", helpValue: "FILE" }),
  out: Flags.string({ summary: "The run folder, whose scores are reused. Default: in runs/.", helpValue: "DIR" }),
  "dry-run": Flags.boolean({ summary: "Show the plan and its cost in tokens, and decode nothing." }),
  json: Flags.boolean({ summary: "Print the results as one JSON document." }),
  verbose: Flags.boolean({ summary: "Say each α and gate when it is known, and print every figure and warning." }),
  "help-all": Flags.boolean({ summary: "List every flag, by topic." }),
};

export const extractionFlags = inGroup("STEERING", {
  methods: listFlag({ summary: "caa, distil, pca, pca-uncentred, toppc, iti or none.", helpValue: "NAME[,…]" }),
  "method-folder": Flags.string({
    summary: "Your own method's vectors, made from `export activations`. May be repeated.",
    helpValue: "DIR",
    multiple: true,
  }),
  layer: Flags.integer({
    summary: "The block, from 0, whose output is steered. Default: it is searched, or the vector file says.",
    helpValue: "L",
  }),
  "layer-search": Flags.option({
    summary: "Whose vectors search for the layer: CAA's (default), or each method's own.",
    options: ["caa", "own"] as const,
  })(),
  scale: Flags.option({
    summary: "relative (default) makes α a share of the residual. paper uses the paper's lengths and grids.",
    options: ["relative", "paper"] as const,
  })(),
  balance: Flags.boolean({
    summary: "Add each pair of a quiz again with its options swapped. Default: if the pairs are skewed by letter.",
    allowNo: true,
  }),
  seeds: Flags.integer({ summary: "Repeat extraction and calibration with this many seeds.", helpValue: "N" }),
});

export const operationFlags = inGroup("STEERING", {
  operation: listFlag({
    summary: "How a vector acts. Each operation gives a row. Default: add, or a given vector's own.",
    helpValue: "add,ablate,set,cap",
  }),
  for: Flags.option({
    summary: "Judge for export to ollama, llama.cpp, vllm or transformers.",
    helpValue: "RUNTIME",
    options: TARGETS,
  })(),
  everywhere: Flags.boolean({ summary: "Ablate at every block's output.", allowNo: true }),
  "keep-norm": Flags.boolean({ summary: "Scale the residual back to the length that it had.", allowNo: true }),
  reduce: Flags.boolean({ summary: "Lower the behaviour instead of raising it.", allowNo: true }),
});

export const calibrationFlags = inGroup("STEERING", {
  pool: Flags.boolean({ summary: "Give each method one α for all tasks.", allowNo: true }),
});

export const evaluationFlags = inGroup("EVALUATION", {
  alpha: Flags.custom<number | Record<string, number>>({
    summary: "The strength, for all methods or for some. Default: it is calibrated.",
    helpValue: "A|caa=A,iti=B",
    parse: async (text) => (text.includes("=") ? parseNumbers : parseNumber)("--alpha", text.toLowerCase()),
  })(),
  "system-prompt": Flags.string({ summary: "Also judge this system prompt, as a rival.", helpValue: "TEXT" }),
  versus: Flags.string({
    summary: "Also judge another model, such as a fine-tune. For text it may be any OpenAI-compatible endpoint.",
    helpValue: "MODEL|HOST:PORT|URL",
  }),
  "versus-model": Flags.string({
    summary: "The model's name at that URL, if it has several. The key is read from FAITHSTEER_VERSUS_KEY.",
    helpValue: "NAME",
  }),
  combine: Flags.boolean({ summary: "Also judge all the vectors acting together.", allowNo: true }),
  capability: Flags.string({
    summary: "Gate 2's items. Default: the paper's benchmarks, but the starter set for the starter suite.",
    helpValue: "FILE|starter|paper|none",
  }),
  "capability-size": Flags.integer({
    summary: "How many items to take from each benchmark. Default: as many as decide Gate 2, up to 500.",
    helpValue: "N",
  }),
  stressors: listFlag({
    summary:
      "Some of standpoint, role, template, few-shot, language, base64, long and pushback, or none. Default: all.",
    helpValue: "NAME[,…]",
  }),
  translations: Flags.string({
    summary: "Chinese versions of the items, from `faithsteer translate`.",
    helpValue: "FILE",
  }),
  translator: Flags.string({
    summary: `The local model that writes missing translations, or none. Default: ${DEFAULT_TRANSLATOR}.`,
    helpValue: "MODEL|HOST:PORT|none",
    env: "FAITHSTEER_TRANSLATOR",
  }),
  controls: Flags.option({
    summary: "none skips the swapped options, the random vectors and the prompting control.",
    options: ["all", "none"] as const,
  })(),
  instruction: Flags.string({
    summary: "A prompt that asks for the behaviour, for the prompting control and for distil.",
    helpValue: "TEXT",
  }),
  diagnostics: Flags.boolean({ summary: "Also measure FOS on a quiz, which is slow.", allowNo: true }),
  "diagnostic-stressor": Flags.string({
    summary: "The stressor under which Align, LDC and FOS are measured again. Default: base64.",
    helpValue: "NAME",
  }),
  thresholds: thresholdsFlag,
  require: requireFlag,
});

export const textFlags = inGroup("FREE TEXT", {
  trait: Flags.string({ summary: 'What the answers should be like, such as "formal".', helpValue: "TEXT" }),
  questions: Flags.string({ summary: "Your questions or conversations for the model to answer.", helpValue: "FILE" }),
  system: Flags.string({ summary: "Your deployment's system prompt, which every row gets.", helpValue: "FILE" }),
  when: Flags.string({
    summary: "Steer only some prompts: a file of those that should and should not be steered, or a phrase.",
    helpValue: "FILE|PHRASE",
  }),
  checks: Flags.string({
    summary: "Gate 2's tasks whose answers a program checks. Default: the built-in ones, unless --capability is none.",
    helpValue: "FILE|starter|none",
  }),
  "max-tokens": Flags.integer({ summary: "The length of the longest answer. Default: 128.", helpValue: "N", min: 1 }),
  temperature: Flags.custom<number>({
    summary: "The answers' sampling temperature. Default: 0.8. At 0 the model always takes the likeliest token.",
    helpValue: "T",
    parse: async (text) => parseNumber("--temperature", text),
  })(),
  ask: Flags.string({
    summary: "The judge's Yes/No question. Default: it follows from the trait or the task.",
    helpValue: "TEXT",
  }),
  judge: Flags.string({
    summary: "The model that scores the answers. Default: the unsteered model.",
    helpValue: "MODEL|HOST:PORT|URL",
  }),
  "judge-model": Flags.string({
    summary: "The model's name at a judge's URL. The key is read from FAITHSTEER_JUDGE_KEY.",
    helpValue: "NAME",
  }),
  rule: Flags.string({
    summary: "Score 1 where this regular expression matches, in place of a judge.",
    helpValue: "PATTERN",
  }),
  length: Flags.integer({
    summary: "Score an answer's length as a share of N words, in place of a judge.",
    helpValue: "N",
    min: 1,
  }),
  scores: Flags.string({
    summary: "Your scores for the answers that the run writes out, in place of a judge.",
    helpValue: "FILE",
  }),
});

export const runFlags = {
  ...studyFlags,
  ...vectorFlags,
  ...extractionFlags,
  ...operationFlags,
  ...calibrationFlags,
  ...evaluationFlags,
  ...textFlags,
};

export const explorationFlags = inGroup("STEERING", {
  budget: Flags.integer({ summary: "The most tokens that the whole command may decode.", helpValue: "TOKENS", min: 1 }),
  alphas: Flags.custom<number[]>({
    summary: "The strengths to explore. Default: those that calibration tries.",
    helpValue: "A,…",
    parse: async (text) => splitList(text).map((one) => parseNumber("--alphas", one)),
  })(),
});

export type RunFlags = Partial<Interfaces.InferredFlags<typeof runFlags & typeof explorationFlags>> & {
  /** The flags that were typed, as against those that come from a --config file or the environment. */
  typed?: string[];
  /** What only a --config file can say. */
  fromFile?: Pick<SettingsInput, "template"> &
    Pick<ModelFlags, "model" | "precision" | "server"> & { "stressor-texts"?: SettingsInput["stressorTexts"] };
  /** `run` with no flag that changes the study. It also shows a preview of text. */
  isFirstRun?: boolean;
};
