import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { randomDirection } from "../../dist/client/base/algebra.js";
import { mean, sum } from "../../dist/client/base/numbers.js";
import { Study } from "../../dist/client/index.js";
import { steer } from "../../dist/client/interventions/intervention.js";
import { designStudy } from "../../dist/client/protocol/design.js";
import { writeAnswer } from "../../dist/client/readouts/answer/write-answer.js";
import { cleanPrompt } from "../../dist/client/wordings/wording.js";
import { BenchError } from "../bench-error.js";
import { interleave, summarise, timed } from "../measure.js";
import { against, figure, printSection, say, withSpread } from "../report.js";
import { withPeers } from "../sides/peers.js";
import { withResidualNorm } from "../sides/send-passes.js";
import { withServer } from "../sides/server.js";

const TASKS = [{ name: "writing", text: { trait: "formal" } }];
const JUDGED_DOSE = 0.3;
// Greedy answers part for good at their first near-tie, so only their starts can be compared.
const AGREEMENT = { tokens: 3, least: 0.8 };

/** The answers that a trait needs for Gate 1: calibration's, and then the test's. */
export async function writing(bench) {
  const [readout] = designStudy({ tasks: TASKS }).tasks[0].readouts;
  const firstLook = (split) => {
    const items = readout.splits()[split];
    return items.slice(0, readout.looks(split, items.length)[0]);
  };
  const stages = [
    { items: firstLook("calibration"), alphas: readout.doses() },
    { items: firstLook("test"), alphas: [0, JUDGED_DOSE] },
  ];
  const { model, prompts } = await withServer(bench, async (server) => {
    const tokenize = ({ items }) => server.client.tokenize({ prompts: items.map(({ user }) => ({ user })) });
    const prompts = (await Promise.all(stages.map(tokenize))).map((own) => own.prompts);
    return { model: await withResidualNorm(server, [{ tokenized: prompts[0][0].tokenized }]), prompts };
  });
  const values = randomDirection(model.width, "writing").map((value) => value * model.residualNorm);
  const vector = { values, layer: model.layerCount >> 1 };
  const rows = stages.map(({ alphas }, stage) =>
    alphas.flatMap((alpha) => prompts[stage].map(({ tokenized }) => ({ ...tokenized, alpha }))),
  );
  const work = { stages: rows, vector: [...values], layer: vector.layer, max_new_tokens: bench.answerTokens };

  await withPeers(bench, async ({ ask, precision, versions }) => {
    say("choosing the cache and the attention of Transformers");
    const way = await ask("tune_writing", work);
    const sides = {
      FaithSteer: () => withServer(bench, (server) => writeAnswers(bench, server, stages, vector)).then(withRate),
      Transformers: () => ask("write", { ...work, ...way }).then(withRate),
    };
    const samples = await interleave(sides, bench.longRepeats);
    const agreement = checkStarts(samples);
    const [ours, theirs] = Object.values(samples).map((side) => summarise(side, "rate"));
    const cellsOf = (side) => [withSpread(summarise(side)), figure(summarise(side, "tokens").median)];
    printSection(
      "A text verdict's generation",
      [
        ["Side", "Seconds", "Answers' tokens", "Tokens a second", "Our rate over its", "Target"],
        ["FaithSteer", ...cellsOf(samples.FaithSteer), withSpread(ours)],
        [
          `Batched \`generate\` with a hook (${precision}, ${way.cache} cache, ${way.attention} attention)`,
          ...[...cellsOf(samples.Transformers), withSpread(theirs)],
          ...against(ours.median / theirs.median, { atLeast: 1.5 }),
        ],
      ],
      `${rows.flat().length} answers of up to ${bench.answerTokens} tokens, of which ${figure(100 * agreement)}% start alike on both sides. ${versions}.`,
    );
  });
}

async function writeAnswers({ scratch, answerTokens }, { address }, stages, vector) {
  const study = await Study.open({ servers: [address], tasks: TASKS, out: mkdtempSync(join(scratch, "run-")) });
  const sampling = { maxTokens: answerTokens, temperature: 0 };
  const answers = [];
  let seconds;
  // The work is done twice, and the second time is the real one.
  const write = async (lab) => {
    const answerTo = (item, alpha) =>
      writeAnswer(lab, { phase: "writing" }, item, cleanPrompt(item), steer(vector, alpha, "response"), sampling);
    answers.length = 0;
    ({ seconds } = await timed(async () => {
      for (const { items, alphas } of stages) {
        const written = await Promise.all(alphas.flatMap((alpha) => items.map((item) => answerTo(item, alpha))));
        answers.push(...written.map(({ tokens }) => tokens));
      }
    }));
  };
  await study.perform(write).finally(() => study.close());
  return { seconds, answers };
}

function withRate({ seconds, answers }) {
  const tokens = sum(answers.map(({ length }) => length));
  return { seconds, answers, tokens, rate: tokens / seconds };
}

function checkStarts({ FaithSteer: [{ answers: ours }], Transformers }) {
  const startOf = (tokens) => tokens.slice(0, AGREEMENT.tokens).join();
  const shares = Transformers.map(({ answers }) =>
    mean(answers.map((own, i) => Number(startOf(own) === startOf(ours[i])))),
  );
  const least = Math.min(...shares);
  if (least >= AGREEMENT.least) return least;
  throw new BenchError(
    `At least ${AGREEMENT.least} of the answers must start alike on both sides, got ${figure(least)}.`,
  );
}
