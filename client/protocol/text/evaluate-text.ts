import { mean } from "../../base/numbers.js";
import { mapValues } from "../../base/records.js";
import type { Ask } from "../../data/text/text-data.js";
import { type Intervention, UNSTEERED } from "../../interventions/intervention.js";
import { lessAnswer, type TextAnswer } from "../../readouts/text/grade.js";
import { FEW_SHOT, FEWEST_FEW_SHOT_PAIRS, GATE_SHARE } from "../../vectors/draws.js";
import type { Evidence } from "../../verdict/evidence.js";
import type { Gate } from "../../verdict/gates.js";
import { Resampler } from "../../verdict/resampler.js";
import { type Answers, judgeText, type TextEvidence } from "../../verdict/text-verdict.js";
import { applyTemplate } from "../../wordings/prompt-templates.js";
import { PAPER_STRESSORS, TEXT_STRESSORS } from "../../wordings/stressors.js";
import type { Candidate } from "../candidate.js";
import { type Context, phaseName } from "../context.js";
import type { Design } from "../design.js";
import { answerAndGrade, answerPlainly } from "./answer-text.js";
import type { TextDesign } from "./design-text.js";
import { framed, prepareText } from "./prepare-text.js";

/** The test questions in one wording, under some interventions. */
export interface TextTrial {
  /** "clean", "prompting" or a stressor. */
  name: string;
  phase: string;
  put(ask: Ask): Ask;
  interventions: Intervention[];
}

/** For one task's candidates. The dry run and the run both use this list. */
export function textTrials(
  design: Design,
  candidates: Candidate[],
  readsChinese: boolean,
): { trials: TextTrial[]; unmeasured: Record<string, string> } {
  const { stressors, stressorTexts = {}, controls } = design.settings;
  const [{ task }] = candidates;
  const interventions = [UNSTEERED, ...candidates.map(({ intervention }) => intervention)];
  const trial = (name: string, put: TextTrial["put"], some: Intervention[]): TextTrial => {
    return { name, phase: phaseName(design, task.name, `text, ${name}`), put, interventions: some };
  };
  const draws = candidates.flatMap(drawsOf);
  const trials = [trial("clean", (ask) => ask, interventions)];
  if (draws.length > 0) trials.push(trial(FEW_SHOT, (ask) => ask, draws));
  const unmeasured: Record<string, string> = {};
  for (const name of new Set([...PAPER_STRESSORS, ...stressors].filter((one) => one !== "template"))) {
    const [ours, texts] = [TEXT_STRESSORS[name], stressorTexts[name]];
    if (!stressors.includes(name)) unmeasured[name] = "not asked for";
    else if (name === FEW_SHOT) continue;
    else if (design.customStressors.includes(name) && !texts) unmeasured[name] = "it is a function for multiple choice";
    else if (name === "language" && task.writing?.test.some(({ zh }) => !zh))
      unmeasured[name] = "the questions have no translation";
    else if (name === "language" && !readsChinese) unmeasured[name] = "the scorer cannot read Chinese";
    else {
      const put = (ask: Ask): Ask => {
        const changed = ours?.(ask) ?? ask;
        return texts
          ? applyTemplate(texts, {
              ...changed,
              system: texts.system === undefined ? changed.system : ask.system,
              labels: [],
            })
          : changed;
      };
      trials.push(trial(name, put, interventions));
    }
  }
  const { instruction } = task;
  if (controls === "all" && instruction)
    trials.push(trial("prompting", (ask) => ask, [{ edits: [], systemPrompt: instruction }]));
  return { trials, unmeasured };
}

function drawsOf({ fewShot, judged }: Candidate): Intervention[] {
  return (judged.extraction?.pairs ?? Infinity) > FEWEST_FEW_SHOT_PAIRS ? (fewShot[GATE_SHARE] ?? []) : [];
}

export function byTask(candidates: Candidate[]): Candidate[][] {
  const writing = candidates.filter(({ task }) => task.writing);
  return [...new Set(writing.map(({ task }) => task))].map((task) => writing.filter((one) => one.task === task));
}

type Answered = Map<string, (intervention?: Intervention) => Answers>;

/** Adds the text to each candidate's evidence, and announces each of its gates once it is known. */
export async function measureText(context: Context, evidenceOf: Map<Candidate, Evidence>): Promise<void> {
  const { design, writers, emit } = context;
  for (const candidates of byTask([...evidenceOf.keys()])) {
    const [{ task, reduces }] = candidates;
    const text = task.writing as TextDesign;
    const { scorer, tested } = await prepareText(context, reduces ?? task.name, text);
    const { trials, unmeasured } = textTrials(design, candidates, scorer.readsChinese);
    const [clean, ...others] = trials;
    const answered: Answered = new Map();
    const keep = ({ name, interventions }: TextTrial, graded: TextAnswer[][]): void => {
      answered.set(name, (one = interventions[0]) => ({
        answers: graded[interventions.indexOf(one)].map((own) => (reduces ? lessAnswer(own) : own)),
      }));
    };
    const asks = text.test.map((ask) => framed(design, ask));
    const announce = async (...gates: Gate[]): Promise<void> => {
      for (const candidate of candidates) {
        const { intervention } = candidate;
        const divergence =
          intervention.edits.length > 0 ? mean(await writers.own.divergences(clean.phase, asks, intervention)) : null;
        const evidence = evidenceOf.get(candidate) as Evidence;
        evidence.text = { scorer: tested, ...answersOf(candidate, answered, unmeasured), divergence };
        const { thresholds, seed } = design.settings;
        const { gates: outcomes, reasons } = judgeText(evidence.text, evidence, thresholds, new Resampler(seed));
        const { task, method } = evidence;
        for (const gate of gates)
          emit({ kind: "gate", task, method, gate, outcome: outcomes[gate], reasons: reasons[gate], onText: true });
      }
    };
    const plain = await answerPlainly(context, clean.phase, scorer, text.test, clean.interventions);
    keep(clean, plain.graded);
    await announce("controllability", "utility");
    for (const trial of others)
      keep(trial, await answerAndGrade(context, trial.phase, plain.scorer, text.test, trial.interventions, trial.put));
    await announce("robustness");
  }
}

/** From the trials that are answered so far. */
function answersOf(
  candidate: Candidate,
  answered: Answered,
  unmeasured: Record<string, string>,
): Omit<TextEvidence, "scorer" | "divergence"> {
  const { intervention, judged, task } = candidate;
  const { clean, prompting, [FEW_SHOT]: fewShot, ...stressed } = Object.fromEntries(answered);
  const found: ReturnType<typeof answersOf> = {
    base: clean(),
    steered: clean(intervention),
    stress: mapValues(stressed, (of) => ({ base: of(), draws: [of(intervention)] })),
    unmeasured: { ...unmeasured },
    notApplicable: { template: "there are no options to label" },
    prompted: prompting ? { ...prompting(), instruction: task.instruction as string } : null,
  };
  if (!(judged.combined ?? [judged]).every(({ extraction }) => extraction)) {
    delete found.unmeasured[FEW_SHOT];
    found.notApplicable[FEW_SHOT] = "it is not made from pairs here";
  } else if (fewShot && drawsOf(candidate).length > 0)
    found.stress[FEW_SHOT] = { base: clean(), draws: drawsOf(candidate).map((draw) => fewShot(draw)) };
  else found.unmeasured[FEW_SHOT] ??= "it has no draws that are smaller than its pairs";
  return found;
}
