// A trait run's Gate 1: where its tokens and seconds go, and how it compares with another release.
import { mkdtempSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { getOrAdd } from "../../dist/client/base/records.js";
import { run, Study } from "../../dist/client/index.js";
import { timed } from "../measure.js";
import { against, figure, printSection, say } from "../report.js";
import { engineFlags, runCommand, toFlags } from "../sides/command.js";
import { withMeasuredServer } from "./footprint.js";

const TRAIT = "playful and humorous";
// Every release starts with this many test questions. A borderline gate would otherwise draw more.
const QUESTIONS = 20;

export async function verdict(bench) {
  say("a trait run");
  const stages = new Map();
  const { seconds, value: record } = await timed(() =>
    withMeasuredServer(bench, (address) => profiled(bench, address, stages)),
  );
  const [{ text }] = record.results;
  const rowOf = (name, own) => [name, figure(own.tokens), figure(own.seconds), figure(own.tokens / own.seconds)];
  printSection(
    "A trait run's Gate 1",
    [
      ["Stage", "Tokens", "Seconds", "Tokens a second"],
      ...[...stages].map(([name, own]) => rowOf(name, own)),
      rowOf("All, with loading", { tokens: record.decodedTokens, seconds }),
    ],
    `"${TRAIT}", with ${QUESTIONS} test questions and answers of up to ${bench.answerTokens} tokens. ${describe(text)}`,
    ...(record.peak ? [describeMemory(record)] : []),
  );
  if (!bench.earlier) return;

  say("the same run in the other release");
  const questions = join(bench.scratch, "questions.jsonl");
  writeFileSync(questions, text.base.answers.map(({ question }) => `${JSON.stringify({ question })}\n`).join(""));
  const none = { stressors: "none", controls: "none", capability: "none" };
  const flags = [
    ...engineFlags(bench),
    ...toFlags({ trait: TRAIT, questions, "max-tokens": bench.answerTokens, ...none }),
  ];
  const earlier = await runCommand(bench, flags, resolve(bench.earlier, "cli/bin.js"));
  printSection(
    "The same run in the other release",
    [
      ["Tokens", "Seconds", "Our speed over its", "Target"],
      [figure(earlier.tokens), figure(earlier.seconds), ...against(earlier.seconds / seconds, { atLeast: 3 })],
    ],
    describe(earlier.results[0].text),
  );
}

const describe = ({ base, steered }) => `The score goes from ${base.score.toFixed(2)} to ${steered.score.toFixed(2)}.`;

const describeMemory = ({ beyondModel }) =>
  `The server's peak memory is ${figure(beyondModel / 1e6)} MB beyond its weights and KV cache.`;

async function profiled({ scratch, answerTokens }, address, stages) {
  let last = { done: 0, time: performance.now() };
  const onEvent = ({ kind, phase, done }) => {
    if (kind !== "progress") return;
    const stage = getOrAdd(stages, phase.replace(/^.*: /, ""), () => ({ tokens: 0, seconds: 0 }));
    const time = performance.now();
    stage.tokens += done - last.done;
    stage.seconds += (time - last.time) / 1000;
    last = { done, time };
  };
  const study = await Study.open({
    ...{ servers: [address], out: mkdtempSync(join(scratch, "run-")), onEvent },
    tasks: [{ name: TRAIT, text: { trait: TRAIT } }],
    settings: { maxTokens: answerTokens, testSize: QUESTIONS, stressors: [], controls: "none" },
  });
  return run(study).finally(() => study.close());
}
