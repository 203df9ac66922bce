import pLimit from "p-limit";
import { randomDirection } from "../../dist/client/base/algebra.js";
import { mean, sum } from "../../dist/client/base/numbers.js";
import { neutralQuestions } from "../../dist/client/suites/open-questions.js";
import { floatsToBytes } from "../../dist/proto/float32.js";
import { FinishReason, Region } from "../../dist/proto/generated/faithsteer/v1/faithsteer.js";
import { BenchError } from "../bench-error.js";
import { interleave, summarise, timed } from "../measure.js";
import { against, figure, printSection, say, withSpread } from "../report.js";
import { withPeers } from "../sides/peers.js";
import { withResidualNorm } from "../sides/send-passes.js";
import { withServer } from "../sides/server.js";

const CALIBRATION = { questions: 6, alphas: [0, 0.15, 0.3, 0.45, 0.6, 0.8] };
const TEST = { questions: 20, alphas: [0, 0.3] };
const JUDGES_QUESTION = "Is this text formal? Answer Yes or No.";
const CALLS_IN_FLIGHT = 32;
// Greedy answers part for good at their first near-tie, so only their starts can be compared.
const AGREEMENT = { tokens: 3, least: 0.8 };

/** A fixed amount of a text verdict's work: one round of calibration, one of the test, and the judging of all answers. */
export async function writing(bench) {
  const questions = neutralQuestions().map(({ user }) => ({ user }));
  const stages = [CALIBRATION, TEST].map(({ alphas, questions: count }) => ({
    alphas,
    asks: questions.splice(0, count),
  }));
  const { model, prompts } = await withServer(bench, async (server) => {
    const tokenize = ({ asks }) => server.client.tokenize({ prompts: asks });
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
    // Both sides judge FaithSteer's answers, so FaithSteer goes first.
    let judged;
    const sides = {
      async FaithSteer() {
        const { toJudge, ...own } = await withServer(bench, (server) => writeAnswers(bench, server, stages, vector));
        judged = [toJudge.map(({ tokenized }) => ({ ...tokenized, alpha: 0 }))];
        return withRate(own);
      },
      async Transformers() {
        const { seconds, answers } = await ask("write", { ...work, ...way });
        const judging = await ask("write", { ...work, ...way, stages: judged, max_new_tokens: 1 });
        return withRate({ seconds: seconds + judging.seconds, answers });
      },
    };
    const samples = await interleave(sides, bench.longRepeats);
    const agreement = checkStarts(samples);
    const [ours, theirs] = Object.values(samples).map((side) => summarise(side, "rate"));
    const cellsOf = (side) => [withSpread(summarise(side)), figure(summarise(side, "tokens").median)];
    printSection(
      "A text verdict's generation and judging",
      [
        ["Side", "Seconds", "Answers' tokens", "Tokens a second", "Our rate over its", "Target"],
        ["FaithSteer", ...cellsOf(samples.FaithSteer), withSpread(ours)],
        [
          `Batched \`generate\` with a hook (${precision}, ${way.cache} cache, ${way.attention} attention)`,
          ...[...cellsOf(samples.Transformers), withSpread(theirs)],
          ...against(ours.median / theirs.median, { atLeast: 3 }),
        ],
      ],
      `${rows.flat().length} answers of up to ${bench.answerTokens} tokens, of which ${figure(100 * agreement)}% start alike on both sides. ${versions}.`,
    );
  });
}

/** As in a run, there is one call for each question, with an answer for each strength. */
async function writeAnswers({ answerTokens }, { client }, stages, { values, layer }) {
  const write = async (text, alphas) => {
    const answers = alphas.map((alpha) => ({ steering: [{ layer, alpha, region: Region.REGION_RESPONSE }] }));
    const request = {
      prompt: { text },
      answers,
      vectors: [floatsToBytes(values)],
      maxTokens: answerTokens,
      oneOff: true,
    };
    const written = alphas.map(() => ({ tokens: [], text: "" }));
    for await (const { answerIndex, token, text, finishReason } of client.generate(request)) {
      if (finishReason !== FinishReason.FINISH_REASON_END) written[answerIndex].tokens.push(token);
      written[answerIndex].text += text;
    }
    return written;
  };
  const judge = async ({ tokenized }) => {
    for await (const _ of client.generate({ prompt: { tokenized }, maxTokens: 1, oneOff: true }));
  };
  const answers = [];
  const { seconds, value: toJudge } = await timed(async () => {
    for (const { asks, alphas } of stages) {
      const byQuestion = await pLimit(CALLS_IN_FLIGHT).map(asks, (ask) => write(ask, alphas));
      answers.push(...alphas.flatMap((_, strength) => byQuestion.map((written) => written[strength])));
    }
    const asks = answers.map(({ text }) => ({ user: `Text: ${JSON.stringify(text)}\n\n${JUDGES_QUESTION}` }));
    const { prompts } = await client.tokenize({ prompts: asks });
    await pLimit(CALLS_IN_FLIGHT).map(prompts, judge);
    return prompts;
  });
  return { seconds, answers: answers.map(({ tokens }) => tokens), toJudge };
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
