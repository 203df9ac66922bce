import { SettingError } from "../base/errors.js";
import { range, sum } from "../base/numbers.js";
import { changesNothing, type Edit, UNSTEERED } from "../interventions/intervention.js";
import type { Prompt } from "../scoring/prompts.js";
import type { Condition, Pass } from "../scoring/scorer.js";
import type { Trial } from "../scoring/trial.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import { adoptVectors } from "./adopt-vectors.js";
import { calibrationTrials } from "./calibrate.js";
import { candidatesOf } from "./candidate.js";
import type { Context } from "./context.js";
import { planExtraction } from "./extract.js";
import { fosTrials } from "./fos.js";
import { planText } from "./text/plan-text.js";
import { previewContext } from "./text/preview.js";
import { lengthTrials } from "./unit-dose.js";
import { verdictTrials } from "./verdict-trials.js";

export interface Phase {
  name: string;
  prompts: Prompt[];
  /** How many ways each prompt is finished. */
  conditions: number;
  /** An estimate of the tokens to decode, on the high side: the server's cache and the log can save some. */
  tokens: number;
  /** Extraction reads at the label, and steers nothing. */
  captures: boolean;
  /** From where its prompts are steered, if they are. */
  positions?: Edit["positions"];
}

/** Which steps will run. With `vectors`, extraction is not among them. */
export interface Scope {
  vectors?: SteeringVector[];
  until: "extract" | "calibrate" | "evaluate";
}

/** Lists the steps' own trials, with stand-ins for the vectors that are still to be made. */
export async function plan(context: Context, { vectors: given, until }: Scope): Promise<Phase[]> {
  const { design, model } = context;
  const { settings } = design;
  const [trials, planned]: [Trial[], SteeringVector[]] = [[], [...(given ?? [])]];
  for (const seed of given ? [] : range(settings.seeds, settings.seed)) {
    for (const task of design.tasks) {
      const extraction = await planExtraction(context, task, seed);
      trials.push(...extraction.trials);
      planned.push(...extraction.standIns);
    }
  }
  const hasOthers = until === "evaluate" && (settings.systemPrompt ?? context.runner.versus) !== undefined;
  if (planned.length === 0 && !hasOthers) throw new SettingError("methods", "must be 1 or more, got none");
  const vectors = adoptVectors(context, planned);
  trials.push(...lengthTrials(design, vectors).values());
  if (until !== "extract") trials.push(...calibrationTrials(design, vectors));
  const withAlpha = vectors.map((vector) => ({ ...vector, alpha: vector.alpha ?? 1 }));
  const candidates = until === "evaluate" ? candidatesOf(context, withAlpha) : [];
  if (until === "evaluate") {
    trials.push(...verdictTrials(design, candidates, model.layerCount - 1));
    const onQuiz = candidates.flatMap(({ vector, task }) => (vector && !task.writing?.isAlone ? [vector] : []));
    if (settings.diagnostics && onQuiz.length > 0) trials.push(...fosTrials(design, onQuiz));
  }
  const steps = { extracts: !given && planned.length > 0, calibrated: until === "extract" ? [] : vectors, candidates };
  const preview = previewContext(context);
  const previewed = preview ? await plan(preview, { until }) : [];
  return [...(await phasesOf(context, trials)), ...(await planText(context, steps)), ...previewed];
}

/** Tokenises every prompt, so that a bad one ends the run before any work is done. */
export async function phasesOf({ runner }: Context, trials: Trial[]): Promise<Phase[]> {
  const passes = [...new Set((await runner.passesOf(trials)).values())].filter(({ prompts }) => prompts.length > 0);
  return [...new Set(passes.map(({ phase }) => phase))].map((name) => {
    const own = passes.filter(({ phase }) => phase === name);
    const captures = own[0].conditions.some(({ labelLayers }) => labelLayers);
    return {
      name,
      prompts: own.flatMap(({ prompts }) => prompts),
      conditions: captures ? 2 : branchesOf(own[0]).length,
      tokens: sum(own.map(estimateTokens)),
      captures,
      positions: own[0].conditions.flatMap(({ edits }) => edits)[0]?.positions,
    };
  });
}

/** The conditions that change nothing are one. */
function branchesOf({ conditions }: Pass): Condition[] {
  const steered = conditions.filter(({ edits }) => !edits.every(changesNothing));
  return steered.length < conditions.length ? [UNSTEERED, ...steered] : steered;
}

function estimateTokens(pass: Pass): number {
  const branches = branchesOf(pass);
  const from = (where: string): number => branches.filter(({ edits }) => edits[0]?.positions === where).length;
  const [all, response, last] = [from("all"), from("response"), from("last")];
  const labels = pass.conditions.some(({ labelLayers }) => labelLayers) ? 2 : 0;
  return sum(
    pass.prompts.map(({ tokenized: { tokens, responseStart } }, index) => {
      // What a prompt shares with the one before, such as the system text, is decoded once.
      const previous = pass.prompts[index - 1]?.tokenized.tokens ?? [];
      const own =
        tokens.length -
        Math.max(
          0,
          tokens.findIndex((token, position) => token !== previous[position]),
        );
      const tail = tokens.length - responseStart;
      const trunk = all === branches.length ? 0 : all + response === branches.length ? own - tail : own;
      return trunk + all * own + response * tail + last + labels;
    }),
  );
}
