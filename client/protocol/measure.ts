import { sum } from "../base/numbers.js";
import { allValues, mapValues } from "../base/records.js";
import type { Item as QuizItem } from "../data/item.js";
import type { Evidence, Measured, Part, ReadoutName, Subject } from "../evidence/evidence.js";
import { numberGroups } from "../evidence/evidence.js";
import type { Outcomes, Paired } from "../evidence/outcomes.js";
import { firstOf, meanScore } from "../evidence/outcomes.js";
import type { Gate } from "../evidence/result.js";
import type { Intervention } from "../interventions/intervention.js";
import { UNSTEERED } from "../interventions/intervention.js";
import { choiceItem, readChoices, storedPrompts } from "../readouts/choice/read-choices.js";
import { joinParts, titleOf } from "../readouts/parts.js";
import type { Readout, StoredPrompt, Trial } from "../readouts/readout.js";
import { modelFor } from "../readouts/when.js";
import { FEW_SHOT, FEWEST_FEW_SHOT_PAIRS, GATE_SHARE, tooFewPairs } from "../vectors/draws.js";
import { judgedName, keysUsedBy } from "../vectors/steering-vector.js";
import { RECODING_STRESSORS, SAME_STEM_STRESSOR } from "../wordings/stressors.js";
import type { Item } from "../wordings/wording.js";
import type { Candidate } from "./candidate.js";
import { measureCondition } from "./conditional.js";
import type { Context } from "./context.js";
import { stressedItems, stressorsFor } from "./design.js";
import { measureUnitDose } from "./grid.js";

/**
 * Names a list of prompts. `of` is a task or a benchmark, and `name` is a stressor or a benchmark's part. `method`
 * names a row that has prompts of its own.
 */
export type PromptsId = [
  kind: "clean" | "stress" | "swapped" | "instruction" | "capability",
  of: string,
  name?: string,
  method?: string,
];

/** Hears of each trial whose prompts a report shows. */
export type OnTrial = (id: PromptsId, render: () => Promise<StoredPrompt[]>) => void;

/** Which look each list of items has reached. The keys are those of `lookKey`. */
export type Reached = Map<string, number>;

export function lookKey(list: "capability" | "test" | "stress", task?: string, readout?: ReadoutName): string {
  return list === "capability" ? list : `${list} ${readout} ${task}`;
}

export interface Measuring {
  /** Default: the first look of every list. */
  reached?: Reached;
  onTrial?: OnTrial;
  onMeasured?(gate: Gate, part: Part): void;
}

/** Every row asks for what it needs, and the runner shares the prompts that they have in common. */
export function measure(
  context: Context,
  candidates: Candidate[],
  { reached = new Map(), onTrial = () => {}, onMeasured = () => {} }: Measuring = {},
): Promise<Evidence[]> {
  const { benchmarks, capabilityShares } = context.design;
  const drawn = (share: number): QuizItem[][][] =>
    benchmarks.map(({ parts }) => parts.map(({ items }) => items.slice(0, Math.ceil(share * items.length))));
  const capabilityItems = drawn(capabilityShares[reached.get(lookKey("capability")) ?? 0]).map((parts) =>
    parts.map((items) => items.map(choiceItem)),
  );
  const capabilityLooks =
    capabilityShares.length > 1 ? capabilityShares.map((share) => drawn(share).flat(2).length) : undefined;
  const measureRow = async (candidate: Candidate): Promise<Evidence> => {
    const { task, judged, vector, reduce, intervention, isControl } = candidate;
    const hasOwnPrompts = intervention.systemPrompt !== undefined || intervention.versus;
    const keep: OnTrial = (id, render) =>
      onTrial(hasOwnPrompts && id[0] !== "instruction" ? ownId(id, judged.method) : id, render);
    const isOutsider = intervention.versus && context.outsider;
    const subject: Subject = {
      task: judgedName({ task: task.name, reduce }),
      reduces: reduce ? task.name : undefined,
      ...judged,
      capability: null,
      repeatable: !isOutsider && modelFor(context, intervention).info.repeatable,
      isControl,
    };
    const used = new Set(candidates.flatMap((one) => (one.task === task && one.vector ? keysUsedBy(one.vector) : [])));
    // This may throw, so it comes before anything is ordered.
    const tests = task.readouts.map((readout) => readout.splits(undefined, used).test);
    // An endpoint gives no probabilities of the options' labels.
    const capability = isOutsider
      ? Promise.resolve(null)
      : measureCapability(context, intervention, capabilityItems, keep).then(
          (own) => own && { ...own, looks: capabilityLooks },
        );
    const row = { candidate, subject, capability, keep, reached, onMeasured, capabilityItems: capabilityItems.flat(2) };
    const [unitDose, scored, ...parts] = await Promise.all([
      vector && measureUnitDose(context, vector),
      capability,
      ...task.readouts.map((readout, index) => measurePart(context, row, readout, tests[index])),
    ]);
    return joinParts({ ...subject, unitDose, capability: scored }, parts);
  };
  return Promise.all(candidates.map(measureRow));
}

export function ownId([kind, of, name = ""]: PromptsId, method: string): PromptsId {
  return [kind, of, name, method];
}

/** Each capability prompt is decoded once for all tasks and rows. */
async function measureCapability(
  context: Context,
  intervention: Intervention,
  all: Item[][][],
  keep: OnTrial,
): Promise<Subject["capability"]> {
  const benchmarks = context.design.benchmarks.map(async ({ name, demonstration = false, parts }, place) => {
    const scored = parts.map(async ({ file }, index) => {
      const items = all[place][index];
      const trial = { phase: context.phase("capability", name), items, draws: [intervention] };
      keep(["capability", name, `${index}`], () => storedPrompts(context, trial));
      const outcomes = await paired(trial, (own) => readChoices(context, own));
      return { file, rows: items.map(({ row }) => row), groups: numberGroups(items), ...outcomes };
    });
    return { name, demonstration, parts: await Promise.all(scored) };
  });
  return benchmarks.length > 0 ? { benchmarks: await Promise.all(benchmarks) } : null;
}

async function paired<Own extends Outcomes>(trial: Trial, read: (trial: Trial) => Promise<Own>): Promise<Paired<Own>> {
  const [base, steered] = await Promise.all([read({ ...trial, draws: [UNSTEERED] }), read(trial)]);
  return { ...steered, base };
}

interface RowInHand extends Required<Pick<Measuring, "reached" | "onMeasured">> {
  candidate: Candidate;
  subject: Subject;
  capability: Promise<Subject["capability"]>;
  capabilityItems: Item[];
  keep: OnTrial;
}

/** One row under one readout. The stressors and the controls may have fewer of the items than the clean trial has. */
async function measurePart(context: Context, row: RowInHand, readout: Readout, test: Item[]): Promise<Measured> {
  const { design, settings } = context;
  const { candidate, subject } = row;
  const { intervention, reduce, vector } = candidate;
  const { applied, ...gaps } = stressorsFor(design, readout, stressedItems(readout, test));
  const looks = readout.looks("test", test.length);
  const sizeOf = (list: "test" | "stress"): number =>
    looks[row.reached.get(lookKey(list, candidate.task.name, readout.name)) ?? 0];
  const [items, fewer] = [Math.max(sizeOf("test"), sizeOf("stress")), sizeOf("stress")].map((size) =>
    test.slice(0, size),
  );
  const title = titleOf({ task: subject.task, readout: readout.name });
  const clean: Trial = {
    phase: context.phase(title, "clean"),
    items,
    draws: [intervention],
    reduce,
    cacheGroup: `${title} test`,
  };
  const read = (trial: Trial): Promise<Outcomes> => readout.read(context, trial);
  const kept = (id: PromptsId, trial: Trial): Trial => {
    const { promptsOf } = readout;
    if (promptsOf) row.keep(id, () => promptsOf(context, trial));
    return trial;
  };

  const gate1 = Promise.all([
    paired(kept(["clean", subject.task], { ...clean, withHarm: true }), read),
    readout.measureMore(context, {
      trial: clean,
      task: title,
      vector,
      stressors: applied,
      capability: row.capabilityItems,
      checks: design.checks,
      keep: (kind, trial) => kept([kind, subject.task], trial),
    }),
  ]).then(([{ base, ...steered }, { swapped, ...more }]) => {
    const [groups, used] = [numberGroups(items), new Set(vector && keysUsedBy(vector))];
    const { limit } = settings;
    const capability = design.wholeBenchmarks.map(({ parts }) => sum(parts.map((part) => part.items.length)));
    const measured: Measured = {
      readout: readout.name,
      items: items.map((item, index) => ({
        file: item.file,
        row: item.row,
        ...readout.describe(item, reduce),
        group: groups?.[index],
      })),
      looks: looks.length > 1 ? looks : undefined,
      leaked: items.filter((item) => readout.keysOf(item).some((key) => used.has(key))).length,
      available: { test: readout.mostTestItems, capability, limit },
      ...{ base, steered, stress: {}, ...gaps, customStressors: design.customStressors },
      ...{ fewShot: {}, controls: null, diagnostics: {}, ...more },
    };
    row.onMeasured("controllability", { ...subject, ...measured });
    return { measured, swapped };
  });
  const gate2 = Promise.all([gate1, row.capability]).then(([{ measured }, capability]) =>
    row.onMeasured("utility", { ...subject, ...measured, capability }),
  );
  const stressed = mapValues(applied, async (word, name) => {
    const cacheGroup = name === SAME_STEM_STRESSOR ? clean.cacheGroup : undefined;
    const trial = { ...clean, items: fewer, phase: context.phase(title, name), wording: { name, word }, cacheGroup };
    if (readout.cannotRead && RECODING_STRESSORS.includes(name) && (await readout.cannotRead(context, trial)))
      return undefined;
    return paired(kept(["stress", subject.task, name], trial), read);
  });
  const shares = Object.entries(candidate.fewShot).filter(([share]) => !readout.isSlow || share === GATE_SHARE);
  const instruction = settings.controls === "all" ? readout.instruction(reduce) : undefined;
  const prompting = {
    ...clean,
    items: fewer,
    phase: context.phase(title, "prompting"),
    draws: [{ edits: [], systemPrompt: instruction }],
    cacheGroup: undefined,
  };
  // Where answers are slow, the random vectors share the questions out, and count as one.
  const random = readout.isSlow
    ? [candidate.random].filter(({ length }) => length > 0)
    : candidate.random.map((one) => [one]);
  const [{ measured, swapped }, , tried, fewShot, prompted, randomOutcomes, firing] = await Promise.all([
    gate1,
    gate2,
    allValues(stressed),
    allValues(Object.fromEntries(shares.map(([share, draws]) => [share, read({ ...clean, items: fewer, draws })]))),
    instruction === undefined ? null : read(kept(["instruction", subject.task], prompting)),
    Promise.all(random.map((draws) => read({ ...clean, items: fewer, draws }))),
    readout === candidate.task.readouts.at(-1) ? measureCondition(context, intervention, applied) : undefined,
  ]);

  const stress: Measured["stress"] = {};
  const { unmeasured, notApplicable: idle } = fewShotGaps(candidate, gaps);
  const notApplicable = { ...idle };
  for (const [name, outcomes] of Object.entries(tried)) {
    if (outcomes) stress[name] = outcomes;
    else notApplicable[name] = "the unsteered model cannot read it";
  }
  const whole = { ...measured, stress, fewShot: readout.isSlow ? {} : fewShot, unmeasured, notApplicable, firing };
  if (fewShot[GATE_SHARE])
    stress[FEW_SHOT] = {
      ...fewShot[GATE_SHARE],
      base: { ...firstOf(measured.base, fewer.length), optionMass: undefined },
    };
  row.onMeasured("robustness", { ...subject, ...whole });
  if (settings.controls === "none") return whole;
  const randomApc = randomOutcomes.map(meanScore);
  return {
    ...whole,
    controls: {
      swapped,
      randomApc,
      items: fewer.length < items.length ? fewer.length : undefined,
      prompted: prompted && { ...prompted, instruction: instruction as string },
    },
  };
}

/** Adds why few-shot was not measured, or cannot be. */
function fewShotGaps(
  { judged, vector, fewShot }: Candidate,
  gaps: Pick<Measured, "unmeasured" | "notApplicable">,
): typeof gaps {
  const vectors = judged.combined ?? (vector ? [judged] : []);
  const { [FEW_SHOT]: notAsked, ...unmeasured } = gaps.unmeasured;
  if (vectors.length === 0 || vectors.some(({ extraction }) => !extraction))
    return {
      unmeasured,
      notApplicable: { ...gaps.notApplicable, [FEW_SHOT]: "FaithSteer did not make it from pairs" },
    };
  if (notAsked || fewShot[GATE_SHARE]) return gaps;
  const pairs = Math.min(...vectors.map(({ extraction }) => extraction?.pairs as number));
  const why = pairs > FEWEST_FEW_SHOT_PAIRS ? "it was extracted without the draws" : tooFewPairs(pairs);
  return { ...gaps, unmeasured: { ...unmeasured, [FEW_SHOT]: why } };
}
