// The verdict that travels with an export. It may be published, so it holds no test item, answer or deployment prompt.

import { hash } from "node:crypto";
import { FaithSteerError } from "../base/errors.js";
import type { Stamp } from "../base/format.js";
import { parseStamped, stamp } from "../base/format.js";
import { RELEASE } from "../base/release.js";
import type { Measured, Subject } from "../evidence/evidence.js";
import type { Decision, Result, Verdict } from "../evidence/result.js";
import { joinParts, verdictsOf } from "../readouts/parts.js";
import type { RunRecord } from "../record/run-record.js";
import { provenanceOf } from "../report/provenance.js";
import { describeScope } from "../report/standing.js";
import { describeJudged, describePositions, marksOf } from "../report/wording.js";
import type { Proof } from "./proof.js";
import type { Shipment } from "./shipment.js";

export type CardVerdict = Pick<Verdict, "readout" | "gates" | "reasons" | "flags" | "criteria"> & {
  items: number;
  /** What was asked, who scored it, and what a reader must know before quoting it. */
  scope: string;
};

export interface Card extends Stamp, Pick<Result, "task" | "method"> {
  release: string;
  model: Pick<RunRecord["model"], "model" | "revision" | "precision" | "fingerprint">;
  /** The licence fields of the base model's card, as far as they could be read. */
  licence: Record<string, string>;
  intervention: string;
  decision: Decision;
  verdicts: CardVerdict[];
  /** What the verdict assumes of whoever runs the model. */
  conditions: string[];
  hasSystemPrompt: boolean;
  notMeasured: string[];
  provenance: [name: string, value: string][];
  /** The commands that repeat the run and the export. */
  commands: string[];
  /** Absent from the card of a run that has not been exported. A hook has no proofs. */
  exported?: { how: string; hashes: Record<string, string>; proofs: Proof[] };
}

export function cardOf({ record, result, files }: Shipment, licence: Card["licence"], exportCommand?: string): Card {
  const { model, revision, precision, fingerprint } = record.model;
  const verdicts = verdictsOf([result]);
  const vectors = (record.vectors ?? []).filter(({ file }) => files.includes(file));
  return {
    ...stamp("card"),
    ...{ release: RELEASE, task: result.task, method: result.method, decision: result.decision },
    ...{ model: { model, revision, precision, fingerprint }, licence },
    intervention: `${result.method}: ${describeJudged(result)}. ${describePositions(verdicts)}`,
    verdicts: verdicts.map((verdict) => {
      const { readout, gates, reasons, flags, criteria, items } = verdict;
      const scope = [describeScope(verdict), ...marksOf(verdict)].join("; ");
      return { readout, gates, reasons, flags, criteria, items: items.length, scope };
    }),
    conditions: conditionsOf(record, result),
    hasSystemPrompt: Boolean(result.text && record.settings.system),
    notMeasured: [...new Set(gapsOf(verdicts))],
    provenance: [
      ...provenanceOf({ ...record, command: undefined, results: [result] }),
      ...vectors.map(({ file, sha256 }): [string, string] => ["Vector", `${file}, SHA-256 ${sha256}`]),
    ],
    commands: [record.command ?? [], exportCommand ?? []].flat(),
  };
}

function conditionsOf({ model, settings }: RunRecord, { text, pickedFrom }: Result): string[] {
  const { system, template, temperature, maxTokens } = settings;
  return [
    model.hasChatTemplate
      ? "Prompts used the model's own chat template, with any thinking turned off and any date set to 26 July 2024."
      : "The model has no chat template. Each prompt was “Input: ”, the question, a line break and “Response:”.",
    template && "Every prompt was put into the run's own template.",
    text &&
      `Answers had up to ${maxTokens} tokens, at a temperature of ${temperature}, with no top-k, top-p or penalty.`,
    text &&
      system &&
      `Answers were written under the deployment's system prompt, whose SHA-256 is ${hash("sha256", system)}.`,
    pickedFrom && `The setting was selected from ${pickedFrom}, on items that the verdict does not use.`,
  ].filter((line) => typeof line === "string");
}

function gapsOf(verdicts: Verdict[]): string[] {
  const [{ capability }] = verdicts;
  return [
    !verdicts.some(({ scorer }) => scorer) && "What the model writes. The verdict is on multiple choice only.",
    !capability && "The model's abilities on benchmarks.",
    capability?.benchmarks.some(({ demonstration }) => demonstration) &&
      "The model's abilities on real benchmarks. Gate 2 used a small, model-written demonstration set.",
    ...verdicts.flatMap(({ unmeasured, notApplicable, checks, controls, scorer }) => [
      ...Object.entries({ ...unmeasured, ...notApplicable }).map(
        ([name, why]) => `The ${name} stressor${scorer ? " on text" : ""} (${why}).`,
      ),
      checks === null && "Tasks whose answers a program checks.",
      !controls && "The controls: random vectors, and a plain system prompt.",
    ]),
    "Other behaviours of the model, safety among them.",
    "Other quantisations and runtimes. `faithsteer verdict RUN --endpoint URL` checks a real deployment.",
  ].filter((line) => typeof line === "string");
}

/** The card as a row, for `--require`. It has only what the gates' outcomes need. */
export function resultOf({ task, method, verdicts }: Card): Result {
  return joinParts({ task, method } as Subject, verdicts as unknown as Measured[]);
}

export function encodeCard(card: Card): string {
  return JSON.stringify({ ...card, checksum: hash("sha256", JSON.stringify(card)) });
}

export function decodeCard(file: string, json: string): Card {
  const { checksum, ...card } = parseStamped<Card & { checksum?: string }>(file, "card", json);
  if (checksum === hash("sha256", JSON.stringify(card))) return card;
  throw new FaithSteerError(`${file}: its verdict is damaged or was edited. Export the run again.`);
}
