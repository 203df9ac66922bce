import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../dist/server/cache-folder.js";
import { openDevices } from "../dist/server/engine/devices.js";
import { checkAgreement } from "./agreement.js";
import { BenchError } from "./bench-error.js";
import { distinctTokens } from "./distinct-tokens.js";
import { summarise } from "./measure.js";
import { paperMix } from "./paper-mix.js";
import { edits } from "./parts/edits.js";
import { generation } from "./parts/generation.js";
import { repeat } from "./parts/repeat.js";
import { raceSweep } from "./parts/sweep.js";
import { race } from "./race.js";
import { against, figure, printSection, say } from "./report.js";
import { openBench, runBench } from "./set-up.js";
import { withPeers } from "./sides/peers.js";
import { requirePython, spawnPython } from "./sides/python.js";
import { sendPasses, withResidualNorm } from "./sides/send-passes.js";
import { withServer } from "./sides/server.js";
import { cutIntoCalls, syntheticPrompts } from "./synthetic.js";

const LLAMA_3_8B = {
  ...{ hidden_size: 4096, intermediate_size: 14336, num_hidden_layers: 32, vocab_size: 128256 },
  ...{ num_attention_heads: 32, num_key_value_heads: 8, max_position_embeddings: 8192 },
  ...{ rope_theta: 500_000, rms_norm_eps: 1e-5, tie_word_embeddings: false },
};
const TINY = {
  ...LLAMA_3_8B,
  ...{ hidden_size: 128, intermediate_size: 448, num_hidden_layers: 4, vocab_size: 2048 },
  ...{ num_attention_heads: 4, num_key_value_heads: 1 },
};
const SHAPES = {
  "llama-3-8b": { config: LLAMA_3_8B, sweepPrompts: 50, share: 1, newTokens: 64, hasTargets: true },
  tiny: { config: TINY, sweepPrompts: 4, share: 0.01, newTokens: 8, hasTargets: false },
};

const flags = { shape: Object.keys(SHAPES), share: "number" };
await runBench("Usage: node bench/gpu.js", flags, async ({ shape = "llama-3-8b", ...given }, [stray]) => {
  if (stray) throw new BenchError(`bench/gpu.js takes only flags, got "${stray}"`);
  const options = { repeats: 3, ...SHAPES[shape], ...given, model: join(given.scratch, `seeded-${shape}`) };
  requirePython(options.python);
  const { hardware } = openDevices(options.device);
  if (shape !== "tiny" && hardware.gpus === 0) {
    throw new BenchError([...hardware.warnings, "No GPU is in use. On a CPU, give --shape tiny."].join("\n"));
  }

  say("writing seeded weights");
  const writer = spawnPython(options.python, "seeded_checkpoint.py", options.model, JSON.stringify(options.config));
  const [code] = await once(writer, "exit");
  if (code !== 0) throw new BenchError("The seeded weights were not written. The error is above.");
  // The converted model is of no use afterwards, so it goes with the scratch folder.
  const cache = join(options.scratch, "cache");
  // The servers must still find the builds that `setup` made.
  mkdirSync(cache);
  for (const builds of ["cpu", "gpu"]) symlinkSync(join(cacheFolder(), builds), join(cache, builds), "junction");
  process.env.FAITHSTEER_CACHE = cache;
  const bench = await openBench(options);
  console.log("The tap is proved: a server listens only after that.\n");

  const prompts = syntheticPrompts(bench.info, { name: "sweep", count: bench.sweepPrompts, system: 24, own: 96 });
  const model = await withServer(bench, (server) => withResidualNorm(server, prompts));
  await checkParity(bench, model);
  for (const part of [generation, edits, repeat]) await part(bench);
  const toBeat = bench.hasTargets ? { atLeast: 1.2 } : {};
  await withPeers(bench, async (peers) => {
    await raceSweep(bench, peers, model, prompts, { "steering-vectors": {}, "batched hook": {}, "KV reuse": toBeat });
    await raceSuite(bench, peers, model, toBeat);
  });
});

/** One prompt of each of a behaviour's passes, against fp32 PyTorch, for which the bounds are tightest. */
async function checkParity(bench, model) {
  const passes = [...paperMix(model, 1e-6)].flat().filter(({ name }) => /^(refusal|capability):/.test(name));
  const calls = passes.map(cutIntoCalls);
  await withServer(bench, (server) => sendPasses(server, calls));
  const check = async (peers) => {
    const sides = await peers.sidesFor(calls.flat(), ["KV reuse"]);
    return checkAgreement("PyTorch", await sides["KV reuse"](), peers.precision);
  };
  const { widest, mean } = await withPeers(bench, check, "float32");
  printSection("Parity with fp32 PyTorch", [
    ["Passes", "Widest gap in p", "Mean gap in p"],
    [passes.length, widest.toFixed(4), mean.toFixed(4)],
  ]);
}

async function raceSuite(bench, peers, model, toBeat) {
  const stages = [...paperMix(model, bench.share)];
  const { samples, table } = await race(bench, peers, stages, { "KV reuse": toBeat }, bench.repeats);
  const target = bench.hasTargets && bench.share === 1 ? { atMost: 120 } : {};
  const [seconds, verdict] = against(summarise(samples.FaithSteer).median, target);
  printSection(
    "The paper suite's work",
    table,
    `A share of ${bench.share} of its prompts, with ${figure(distinctTokens(stages.flat()))} distinct tokens, ` +
      `took FaithSteer ${seconds} s${verdict && ` (${verdict})`}.`,
  );
}
