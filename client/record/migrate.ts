// Results of versions 1 and 2, brought to today's shape as they are opened. Nothing else knows the old shapes.

import { stamp } from "../base/format.js";
import { mean } from "../base/numbers.js";
import { mapValues } from "../base/records.js";
import type { Evidence, Measured } from "../evidence/evidence.js";
import type { Outcomes, TextAnswer } from "../evidence/outcomes.js";
import type { Result } from "../evidence/result.js";
import type { Settings } from "../settings/settings.js";
import { FEW_SHOT, FEWEST_FEW_SHOT_PAIRS, tooFewPairs } from "../vectors/draws.js";
import { upgradeCalibration } from "../vectors/steering-vector.js";
import { decideRun } from "../verdict/decision.js";
import { verdict } from "../verdict/verdict.js";
import type { RunRecord } from "./run-record.js";

type Answers = { answers: (Omit<TextAnswer, "fault"> & { fault?: string })[] };

interface OldText extends Pick<Measured, "scorer" | "unmeasured" | "notApplicable"> {
  base: Answers;
  steered: Answers;
  stress: Record<string, { base: Answers; draws: Answers[] }>;
  prompted: (Answers & { instruction: string }) | null;
  divergence: number | null;
}

type OldResult = Omit<Evidence, "text"> & { text?: OldText };

/** Works a run's verdicts out from its evidence, under its settings. */
export function judgeAgain(record: RunRecord): RunRecord {
  const judged = verdict([...record.results, ...record.repeats], record.settings);
  const results = judged.slice(0, record.results.length);
  const { format, version, decision: _, ...rest } = record;
  return { format, version, decision: decideRun(results), ...rest, results, repeats: judged.slice(results.length) };
}

/** The evidence is kept as it is, and the verdicts are worked out from it again. */
export function migrateRun(stored: RunRecord): RunRecord {
  const settings = { ...{ maxTokens: 128, temperature: 0 }, ...stored.settings };
  const [results, repeats] = [stored.results, stored.repeats].map((own) =>
    own.map((one) => migrateResult(one as unknown as OldResult, settings) as Result),
  );
  const preview = stored.preview as unknown as (OldResult & { text: OldText }) | undefined;
  return {
    ...judgeAgain({ ...stored, ...stamp("results"), settings, results, repeats }),
    explorations: stored.explorations?.map((one) => ({
      ...one,
      readout: "choice",
      points: one.points.map((point) => ({
        ...point,
        method: one.method,
        items: one.items,
        cost: Math.max(0, -(point.deltaAccCap ?? 0)),
      })),
    })),
    preview: preview && {
      ...{ task: preview.task, layer: preview.layer as number, alpha: preview.alpha as number, maxTokens: 48 },
      ...{ base: preview.text.base.answers, steered: preview.text.steered.answers },
    },
  };
}

function migrateResult({ text, ...old }: OldResult, settings: Settings): Evidence {
  const evidence: Evidence = { ...old, readout: "choice", calibration: upgradeCalibration(old.calibration) };
  const { extraction } = old;
  if (extraction?.layerSearch && old.items && settings.layerSearch === "own")
    evidence.extraction = { ...extraction, ownSearch: true };
  // Version 1 counted few-shot even where each draw was all of the pairs.
  if (old.stress?.[FEW_SHOT] && extraction && extraction.pairs <= FEWEST_FEW_SHOT_PAIRS) {
    const { [FEW_SHOT]: _, ...stress } = old.stress;
    Object.assign(evidence, {
      stress,
      fewShot: {},
      unmeasured: { ...old.unmeasured, [FEW_SHOT]: tooFewPairs(extraction.pairs) },
    });
  }
  return text ? { ...evidence, text: migrateText(text, settings) } : evidence;
}

function migrateText(old: OldText, { rule, length, template, stressorTexts = {} }: Settings): Measured {
  const { base, steered, prompted, scorer, unmeasured, notApplicable, divergence } = old;
  return {
    readout: "answer",
    items: base.answers.map((_, index) => ({ file: "the questions", row: index + 1 })),
    ...{ base: outcomesOf(base), steered: outcomesOf(steered), unmeasured, notApplicable, fewShot: {} },
    stress: mapValues(old.stress, (own) => ({ ...outcomesOf(...own.draws), base: outcomesOf(own.base) })),
    customStressors: [
      ...(template ? ["clean"] : []),
      ...Object.keys(stressorTexts).filter((name) => name in old.stress),
    ],
    controls: prompted && { randomApc: [], prompted: { ...outcomesOf(prompted), instruction: prompted.instruction } },
    diagnostics: divergence === null ? {} : { clean: { divergence } },
    scorer: scorer && { ...scorer, isRule: (rule ?? length) !== undefined || scorer.name === "a function" },
  };
}

/** Few-shot had an answer to each question from each draw. A question's score is their mean. */
function outcomesOf(...draws: Answers[]): Outcomes {
  const p = draws[0].answers.map((_, index) => {
    const scores = draws.map(({ answers }) => answers[index].score);
    return scores.includes(null) ? null : mean(scores as number[]);
  });
  const answers = draws
    .flatMap((draw) => draw.answers)
    .map((one) => (one.fault === "salad" ? { ...one, fault: "incoherent" } : one));
  return { p, answers: answers as TextAnswer[] };
}
