import { DEFAULT_MODEL } from "../dist/cli/model-flags.js";
import { BenchError } from "./bench-error.js";
import { baking } from "./parts/baking.js";
import { edits } from "./parts/edits.js";
import { generation } from "./parts/generation.js";
import { host } from "./parts/host.js";
import { http } from "./parts/http.js";
import { latency } from "./parts/latency.js";
import { repeat } from "./parts/repeat.js";
import { scaling } from "./parts/scaling.js";
import { serving, turns } from "./parts/serving.js";
import { sweep } from "./parts/sweep.js";
import { verdict } from "./parts/verdict.js";
import { wholeRun } from "./parts/whole-run.js";
import { writing } from "./parts/writing.js";
import { openBench, runBench } from "./set-up.js";
import { requirePython } from "./sides/python.js";

const PARTS = {
  sweep,
  behaviour: wholeRun,
  limit: wholeRun,
  verdict,
  writing,
  generation,
  edits,
  repeat,
  serving,
  turns,
  http,
  latency,
  scaling,
  baking,
  host,
};
const FLAGS = {
  model: "text",
  earlier: "text",
  data: "text",
  test: "text",
  items: "count",
  share: "number",
  "new-tokens": "count",
  "answer-tokens": "count",
  "replica-items": "count",
  "scaling-items": "count",
};

/** Sizes that two cores can manage. Any other model gets the default one's. */
const SMALL = {
  model: "HuggingFaceTB/SmolLM2-135M-Instruct",
  parts: Object.keys(PARTS),
  ...{ repeats: 3, longRepeats: 2, sweepPrompts: 6, newTokens: 64, replicaItems: 12, scalingItems: 3 },
  behaviourTarget: 1.1,
};
const DEFAULT = {
  model: DEFAULT_MODEL,
  parts: ["sweep", "behaviour", "limit", "verdict", "writing", "generation", "edits", "serving", "turns", "baking"],
  ...{ repeats: 2, longRepeats: 1, sweepPrompts: 2, items: 4, newTokens: 24, replicaItems: 4, scalingItems: 2 },
  behaviourTarget: 1.5,
  generationTarget: 0.9,
};

const usage = `Usage: node bench/main.js [${Object.keys(PARTS).join("|")}]… [--model small|default|M]`;
await runBench(usage, FLAGS, async ({ model = "small", ...given }, named) => {
  const unknown = named.find((name) => !Object.hasOwn(PARTS, name));
  if (unknown) throw new BenchError(`The parts are ${Object.keys(PARTS).join(", ")}, got "${unknown}"`);
  const preset = { small: SMALL, default: DEFAULT }[model] ?? { ...DEFAULT, model };
  const parts = named.length > 0 ? named : preset.parts;
  const options = { answerTokens: 128, ...preset, ...given, parts, longRepeats: given.repeats ?? preset.longRepeats };
  if (["sweep", "behaviour", "writing"].some((name) => parts.includes(name))) requirePython(options.python);

  const bench = parts.every((name) => name === "host") ? options : await openBench(options);
  for (const part of new Set(parts.map((name) => PARTS[name]))) {
    // A part whose check fails gives no figures, but the others still can.
    await part(bench).catch((error) => {
      if (!(error instanceof BenchError)) throw error;
      console.log(`**No figures:** ${error.message}\n`);
      process.exitCode = 1;
    });
  }
});
