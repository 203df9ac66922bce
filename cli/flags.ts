import { Flags, type Interfaces } from "@oclif/core";
import type { SettingsInput } from "../client/entry/study.js";
import { inGroup, listFlag } from "./flag-values.js";
import { type ModelFlags, modelFlags } from "./model-flags.js";
import { mirrorFlag, readerFlags } from "./reader-flags.js";
import { requireFlag } from "./required-gates.js";
import { vectorFlags } from "./vector-flags.js";

export const thresholdsFlag = Flags.string({
  summary: "Other bounds for apc, deltaApc, deltaAcc, var, deltaAccCap or retention.",
  helpValue: "apc=0.6,var=0.03",
});

/** For every command that works on a model and data. */
export const studyFlags = {
  ...modelFlags,
  ...inGroup("DATA", {
    suite: Flags.option({
      summary: "Default: starter, a small model-written demonstration.",
      options: ["starter", "paper"] as const,
      exclusive: ["data", "test"],
    })(),
    tasks: listFlag({
      summary: "Which of the suite's behaviours.",
      helpValue: "NAME[,…]",
      exclusive: ["data", "test"],
    }),
    data: Flags.string({
      summary: "Your own pairs, in place of a suite. Repeat it for more tasks.",
      helpValue: "FILE",
      multiple: true,
    }),
    test: Flags.string({
      summary: "The test split, one for each --data. Default: cut from that.",
      helpValue: "FILE",
      multiple: true,
    }),
    calibration: Flags.integer({ summary: "Calibration items. Default: a fifth, up to 50.", helpValue: "N" }),
    "test-size": Flags.integer({
      summary: "Test items: the test file's, then more cut from the data.",
      helpValue: "N",
    }),
    limit: Flags.integer({ summary: "The most items in any split or benchmark.", helpValue: "N" }),
    seed: Flags.integer({ summary: "Seeds every split and draw. Default: 0." }),
    mirror: mirrorFlag,
    ...readerFlags,
  }),
  ...inGroup("STEERING", {
    positions: Flags.option({
      summary: "Which tokens are steered. Default: response (all, to ablate), or a given vector's own.",
      options: ["response", "all"] as const,
    })(),
  }),
  config: Flags.string({ summary: "Settings from `faithsteer init`. Flags override them.", helpValue: "FILE" }),
  out: Flags.string({
    summary:
      "The run folder. Scores that it holds are reused. Default: one in runs/ for this model, data and settings.",
    helpValue: "DIR",
  }),
  "dry-run": Flags.boolean({ summary: "Show the plan, its tokens and sample prompts, and decode nothing." }),
  json: Flags.boolean({ summary: "Print one JSON document." }),
  verbose: Flags.boolean({ summary: "Say each α and gate when it is known, and print every figure and warning." }),
};

export const extractionFlags = inGroup("STEERING", {
  methods: listFlag({ summary: "Also: pca-uncentred, or none. Default: all four.", helpValue: "caa,pca,toppc,iti" }),
  "method-folder": Flags.string({
    summary: "Your own method's vectors, made from `export activations`. May be repeated.",
    helpValue: "DIR",
    multiple: true,
  }),
  layer: Flags.integer({
    summary: "The block, from 0, whose output is steered. Default: searched, or the vector file's.",
    helpValue: "L",
  }),
  "layer-search": Flags.option({
    summary: "Whose vectors search the layer: CAA's (default), or each method's own.",
    options: ["caa", "own"] as const,
  })(),
  scale: Flags.option({
    summary: "relative (default) makes α a share of the residual. paper uses the paper's lengths and grids.",
    options: ["relative", "paper"] as const,
  })(),
  balance: Flags.boolean({ summary: "Add each extraction pair again with its options swapped.", allowNo: true }),
  seeds: Flags.integer({ summary: "Repeat extraction and calibration with this many seeds.", helpValue: "N" }),
});

export const operationFlags = inGroup("STEERING", {
  operation: listFlag({
    summary: "How a vector acts. Each gives a row. Default: add, or a given vector's own.",
    helpValue: "add,ablate,set,cap",
  }),
  everywhere: Flags.boolean({ summary: "Ablate at every block's output.", allowNo: true }),
  "keep-norm": Flags.boolean({ summary: "Scale the residual back to the length that it had.", allowNo: true }),
  reduce: Flags.boolean({ summary: "Judge lowering the behaviour, not raising it.", allowNo: true }),
});

export const calibrationFlags = inGroup("STEERING", {
  pool: Flags.boolean({ summary: "Give each method one α for all tasks.", allowNo: true }),
});

export const evaluationFlags = inGroup("EVALUATION", {
  alpha: Flags.string({
    summary: "The strength, for all methods or for some. Default: calibrated.",
    helpValue: "A|caa=A,iti=B",
  }),
  "system-prompt": Flags.string({ summary: "Also judge this system prompt.", helpValue: "TEXT" }),
  versus: Flags.string({ summary: "Also judge another model, such as a fine-tune.", helpValue: "MODEL|HOST:PORT" }),
  combine: Flags.boolean({ summary: "Also judge all the vectors acting together.", allowNo: true }),
  capability: Flags.string({ summary: "Gate 2's items. Default: the suite's.", helpValue: "FILE|starter|paper|none" }),
  "capability-size": Flags.integer({ summary: "Items from each benchmark. Default: 500.", helpValue: "N" }),
  stressors: listFlag({
    summary: "Default: all six.",
    helpValue: "none|standpoint,role,template,few-shot,language,base64",
  }),
  translations: Flags.string({ summary: "A side file from `faithsteer translate`.", helpValue: "FILE" }),
  controls: Flags.option({
    summary: "none skips the swapped options, random vectors and prompting control.",
    options: ["all", "none"] as const,
  })(),
  instruction: Flags.string({
    summary: "A system prompt that asks for the behaviour, for the prompting control.",
    helpValue: "TEXT",
  }),
  diagnostics: Flags.boolean({ summary: "Also measure FOS, which is slow.", allowNo: true }),
  "diagnostic-stressor": Flags.string({
    summary: "Where Align, LDC and FOS are measured besides clean. Default: base64.",
    helpValue: "NAME",
  }),
  thresholds: thresholdsFlag,
  require: requireFlag,
});

export const textFlags = inGroup("FREE TEXT", {
  trait: Flags.string({
    summary: 'What the answers should be, such as "formal". It needs no --data.',
    helpValue: "TEXT",
  }),
  questions: Flags.string({ summary: "Open-ended questions for the model to answer.", helpValue: "FILE" }),
  "max-tokens": Flags.integer({ summary: "The longest answer. Default: 128.", helpValue: "N", min: 1 }),
  temperature: Flags.string({ summary: "Default: 0, the likeliest token.", helpValue: "T" }),
  ask: Flags.string({
    summary: "The judge's Yes/No question. Default: from the trait or the task.",
    helpValue: "TEXT",
  }),
  judge: Flags.string({ summary: "Default: the unsteered model itself.", helpValue: "MODEL|HOST:PORT|URL" }),
  "judge-model": Flags.string({
    summary: "The model at a judge's URL. Its key is in OPENAI_API_KEY.",
    dependsOn: ["judge"],
    helpValue: "NAME",
  }),
  rule: Flags.string({ summary: "In place of a judge: a regular expression that scores 1.", helpValue: "PATTERN" }),
  length: Flags.integer({ summary: "In place of a judge: the length, as a share of N words.", helpValue: "N", min: 1 }),
  scores: Flags.string({
    summary: "In place of a judge: your scores for the answers that the run writes out.",
    helpValue: "FILE",
  }),
});

export const runFlags = {
  ...studyFlags,
  ...extractionFlags,
  ...operationFlags,
  ...calibrationFlags,
  ...evaluationFlags,
  ...vectorFlags,
  ...textFlags,
};

export const explorationFlags = inGroup("STEERING", {
  alphas: listFlag({ summary: "The strengths to explore. Default: calibration's.", helpValue: "A,…" }),
});

export type RunFlags = Partial<Interfaces.InferredFlags<typeof runFlags & typeof explorationFlags>> & {
  /** What only a --config file can say, or says in more detail. */
  fromFile?: Pick<SettingsInput, "thresholds" | "template"> &
    Pick<ModelFlags, "model" | "precision" | "server"> & { "stressor-texts"?: SettingsInput["stressorTexts"] };
  /** `run` with no flag that changes the study. It also shows a preview of text. */
  isFirstRun?: boolean;
};
