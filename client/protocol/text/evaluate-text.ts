import { mean } from "../../base/numbers.js";
import type { Ask } from "../../data/text/text-data.js";
import { type Intervention, UNSTEERED } from "../../interventions/intervention.js";
import { lessAnswer } from "../../readouts/text/grade.js";
import { FEW_SHOT, FEWEST_FEW_SHOT_PAIRS, GATE_SHARE } from "../../vectors/draws.js";
import type { Answers, TextEvidence } from "../../verdict/text-verdict.js";
import { applyTemplate } from "../../wordings/prompt-templates.js";
import { PAPER_STRESSORS, TEXT_STRESSORS } from "../../wordings/stressors.js";
import type { Candidate } from "../candidate.js";
import { type Context, phaseName } from "../context.js";
import type { Design } from "../design.js";
import type { TextDesign } from "./design-text.js";
import { answerAndGrade, framed, prepareText } from "./prepare-text.js";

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
  const trials = [trial("clean", (ask) => ask, [...interventions, ...draws])];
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

export async function measureText(context: Context, all: Candidate[]): Promise<Map<Candidate, TextEvidence>> {
  const found = new Map<Candidate, TextEvidence>();
  for (const candidates of byTask(all)) {
    const [{ task, reduces }] = candidates;
    const text = task.writing as TextDesign;
    const { scorer, tested } = await prepareText(context, reduces ?? task.name, text);
    const { trials, unmeasured } = textTrials(context.design, candidates, scorer.readsChinese);
    const answered = new Map<string, (intervention?: Intervention) => Answers>();
    for (const { name, phase, put, interventions } of trials) {
      const graded = await answerAndGrade(context, phase, scorer, text.test, interventions, put);
      answered.set(name, (one = interventions[0]) => ({
        answers: graded[interventions.indexOf(one)].map((answer) => (reduces ? lessAnswer(answer) : answer)),
      }));
    }
    const clean = answered.get("clean") as (intervention?: Intervention) => Answers;
    const prompted = answered.get("prompting")?.();
    const stressed = [...answered].filter(([name]) => !["clean", "prompting"].includes(name));
    const asks = text.test.map((ask) => framed(context.design, ask));

    for (const candidate of candidates) {
      const { intervention, judged } = candidate;
      const evidence: TextEvidence = {
        ...{ scorer: tested, base: clean(), steered: clean(intervention) },
        stress: Object.fromEntries(stressed.map(([name, of]) => [name, { base: of(), draws: [of(intervention)] }])),
        unmeasured: { ...unmeasured },
        notApplicable: { template: "there are no options to label" },
        prompted: prompted ? { ...prompted, instruction: task.instruction as string } : null,
        divergence:
          intervention.edits.length > 0
            ? mean(await context.writers.own.divergences(trials[0].phase, asks, intervention))
            : null,
      };
      if (!(judged.combined ?? [judged]).every(({ extraction }) => extraction)) {
        delete evidence.unmeasured[FEW_SHOT];
        evidence.notApplicable[FEW_SHOT] = "it is not made from pairs here";
      } else if (drawsOf(candidate).length > 0)
        evidence.stress[FEW_SHOT] = { base: clean(), draws: drawsOf(candidate).map((draw) => clean(draw)) };
      else evidence.unmeasured[FEW_SHOT] ??= "it has no draws that are smaller than its pairs";
      found.set(candidate, evidence);
    }
  }
  return found;
}
