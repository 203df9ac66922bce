// Asks a real deployment the run's test questions, and says whether the judged effect is still there.

import pLimit from "p-limit";
import { FaithSteerError } from "../base/errors.js";
import { mean, sum } from "../base/numbers.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import type { ReadoutName } from "../evidence/evidence.js";
import type { Outcomes } from "../evidence/outcomes.js";
import { meanScore } from "../evidence/outcomes.js";
import type { Figure } from "../evidence/resampler.js";
import { excludesZero, Resampler } from "../evidence/resampler.js";
import type { Verdict } from "../evidence/result.js";
import { taskNamed } from "../protocol/design.js";
import { rulesOf, titleOf } from "../readouts/parts.js";
import type { Readout } from "../readouts/readout.js";
import type { RunRecord } from "../record/run-record.js";
import { aligned, wrap } from "../report/terminal/layout.js";
import { change, level, span } from "../report/wording.js";
import { memoryStore } from "../scoring/sender.js";
import { logged } from "../study/logged-endpoint.js";
import type { Study } from "../study/study.js";
import { meanDifference } from "../verdict/estimate.js";
import { requireJudgedModel, TOLERANCE } from "./proof.js";
import type { Shipment } from "./shipment.js";
import { openQuestions, quizPrompts } from "./test-prompts.js";

export interface Survival extends Pick<Verdict, "task" | "method"> {
  readout: ReadoutName;
  outcome: "survived" | "weakened" | "lost" | "undecided";
  reason: string;
  levels: Record<"unsteered" | "judged" | "deployed", number>;
  /** The judged row and the deployment, each less the unsteered model. */
  effects: Record<"judged" | "deployed", Figure>;
  /** The deployment less the judged row. */
  difference: Figure;
  /** On a quiz: the largest gap in p(target) between the two. */
  gap?: number;
  deployed: Outcomes;
}

// vLLM and OpenAI give at most this many.
const LIKELIEST = 20;
const MOST_UNLISTED = 0.01;
const CALLS = 4;

/** Needs no model of ours. The endpoint continues the start of the answer, and gives the labels' probabilities. */
export async function askQuiz(
  run: Pick<Shipment, "folder" | "record">,
  verdict: Verdict,
  endpoint: Endpoint,
  onAnswered: (done: number, total: number) => void,
): Promise<Outcomes> {
  const prompts = await quizPrompts(run, verdict);
  const limit = pLimit(CALLS);
  let done = 0;
  const asked = limit.map(prompts, async ({ labels, target, ...ask }) => {
    const [first] = (await endpoint.complete(ask, { maxTokens: 1, temperature: 1 }, LIKELIEST)).tokens;
    onAnswered(++done, prompts.length);
    const listed = first?.top_logprobs ?? [];
    const masses = labels.map((label) =>
      sum(listed.map(({ token, logprob }) => (token === label ? Math.exp(logprob) : 0))),
    );
    // A label that is not listed may be as likely as the last token that is.
    const unlisted =
      masses.filter((mass) => mass === 0).length * Math.exp(Math.min(...listed.map(({ logprob }) => logprob)));
    return {
      hasTokens: listed.length > 0,
      p: listed.length > 0 && unlisted < MOST_UNLISTED * sum(masses) ? masses[target] / sum(masses) : null,
    };
  });
  const replies = await asked.finally(() => limit.clearQueue());
  if (replies.some(({ p }) => p !== null)) return { p: replies.map(({ p }) => p) };
  const lack = replies.some(({ hasTokens }) => hasTokens)
    ? "never had the options' labels among its likeliest tokens. It may not continue an assistant's message"
    : "gives no log-probabilities";
  throw new FaithSteerError(`${endpoint.url} ${lack}, which a quiz needs. A run with --questions is checked on text.`);
}

/** The study scores the answers as it scored the run's. The endpoint is asked afresh, since it may have changed. */
export function askQuestions(study: Study, record: RunRecord, verdict: Verdict, endpoint: Endpoint): Promise<Outcomes> {
  requireJudgedModel({ record }, { info: study.model });
  return study.perform((context) => {
    const readout = taskNamed(context.design, verdict.reduces ?? verdict.task).readouts.at(-1) as Readout;
    const outsider = logged(endpoint, context.isDryRun ? undefined : memoryStore(), context.warn);
    const trial = {
      phase: "the deployment's answers",
      items: openQuestions(verdict),
      reduce: verdict.reduces !== undefined,
    };
    return readout.read(
      { ...context, settings: record.settings, outsider },
      { ...trial, draws: [{ edits: [], versus: true }] },
    );
  });
}

export function survivalOf({ settings }: RunRecord, verdict: Verdict, deployed: Outcomes): Survival {
  const { task, method, readout, base, steered } = verdict;
  const resampler = new Resampler(settings.seed);
  const [judged, kept, difference] = [
    [steered, base],
    [deployed, base],
    [deployed, steered],
  ].map(([first, second]) => meanDifference(verdict, resampler, first, second));
  const gaps = deployed.p.flatMap((p, index) => (p === null ? [] : Math.abs(p - (steered.p[index] as number))));
  const gap = readout === "choice" ? Math.max(...gaps) : undefined;
  const share = kept.value / judged.value;
  const has = `It has ${Math.round(100 * share)}% of the judged effect`;
  const isKept = excludesZero(kept.interval) && share > 0;
  const distrust = rulesOf(verdict).distrust?.(verdict);
  // On a quiz the items can match one by one, even where their mean hardly moves.
  const moves = mean(verdict.items.map((_, index) => Math.abs((steered.p[index] ?? 0) - (base.p[index] ?? 0))));
  const matches = gap !== undefined && gaps.length === deployed.p.length && gap <= TOLERANCE && mean(gaps) < moves / 2;
  const decide = (): [Survival["outcome"], string] => {
    if (matches) return ["survived", `Every item's p is within ${TOLERANCE} of the judged row's.`];
    if (distrust) return ["undecided", `The scores cannot tell, because ${distrust}.`];
    if (!excludesZero(judged.interval)) return ["undecided", "The run itself shows no clear effect to look for."];
    if (share >= settings.thresholds.retention && isKept)
      return ["survived", `${has}, and clearly differs from the unsteered model.`];
    if (share >= settings.thresholds.retention || !excludesZero(difference.interval))
      return [
        "undecided",
        `${has}, but ${deployed.p.length} items are too few to tell. Run again with a larger --test-size.`,
      ];
    return isKept
      ? ["weakened", `${has}, which is clearly less.`]
      : ["lost", `${has}, and is clearly not the judged row.`];
  };
  const [outcome, reason] = decide();
  const levels = { unsteered: meanScore(base), judged: meanScore(steered), deployed: meanScore(deployed) };
  return {
    task,
    method,
    readout,
    outcome,
    reason,
    levels,
    effects: { judged, deployed: kept },
    difference,
    gap,
    deployed,
  };
}

const HEADLINES: Record<Survival["outcome"], string> = {
  survived: "The effect survived.",
  weakened: "The effect is weaker in this deployment.",
  lost: "The effect did not survive.",
  undecided: "Undecided.",
};

export function describeSurvival(survival: Survival): string {
  const { outcome, reason, method, levels, effects, gap, deployed } = survival;
  const { names } = rulesOf(survival);
  const show = ({ value, interval }: Figure): string => change(value) + (interval ? ` ${span(interval, change)}` : "");
  const missing = deployed.p.filter((p) => p === null).length;
  const broken = deployed.answers?.filter((answer) => answer.broken).length;
  const notes = [
    gap !== undefined && `The largest gap between the judged and the deployed p is ${level(gap)}.`,
    missing > 0 && `${missing} of the ${names.items} got no score, and the intervals allow for any score there.`,
    broken && `${broken} of the deployment's answers are broken, and score 0.`,
  ];
  return [
    ...wrap(`${HEADLINES[outcome]} ${reason}`),
    "",
    `${titleOf(survival)}, ${method}, on ${deployed.p.length} ${names.items}`,
    ...aligned([
      ["", names.level, `${names.change} [95% interval]`],
      ["Unsteered", level(levels.unsteered), ""],
      ["Judged", level(levels.judged), show(effects.judged)],
      ["Deployed", level(levels.deployed), show(effects.deployed)],
    ]),
    ...notes.filter((note) => typeof note === "string"),
  ].join("\n");
}
