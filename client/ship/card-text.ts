import { stringify } from "yaml";
import { printable } from "../base/printable.js";
import type { Finding, Gate } from "../evidence/result.js";
import { doubtsOf, GATE_LABELS, GATE_NAMES, GATES } from "../evidence/result.js";
import { titleOf } from "../readouts/parts.js";
import { escapeMarkdown } from "../report/tables/markdown.js";
import { aligned, wrap } from "../report/terminal/layout.js";
import { change, exact, level, list, span } from "../report/wording.js";
import { describeDecision } from "../verdict/decision.js";
import type { Card, CardVerdict } from "./card.js";
import { describeProof } from "./proof.js";

/** Marks a card as ours, so that a later export may replace it. */
export const CARD_MARK = "<!-- Written by FaithSteer. -->";

const HEADINGS = ["Gate", "Outcome", "Criterion", "Value", "95% interval", "Bound"];

/** Markdown with the Hub's front matter. */
export function renderCard(card: Card): string {
  const { model, licence, exported } = card;
  const matter = {
    base_model: model.revision ? model.model.split(":")[0] : undefined,
    ...licence,
    pipeline_tag: "text-generation",
    tags: ["activation-steering", "faithsteer"],
  };
  const bullets = (lines: string[]): string => lines.map((line) => `- ${line}`).join("\n");
  const facts = (all: [string, string | undefined][]): string =>
    bullets(all.flatMap(([name, value]) => (value ? `**${escapeMarkdown(name)}:** ${escapeMarkdown(value)}` : [])));
  const row = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  // The fence is longer than any run of backticks in a command.
  const commands = printable(card.commands.join("\n"));
  const fence = "`".repeat(Math.max(3, ...(commands.match(/`+/g) ?? []).map(({ length }) => length + 1)));
  const sections = [
    `---\n${stringify(matter)}---`,
    CARD_MARK,
    `# ${escapeMarkdown(`${model.model}, steered: ${card.task}`)}`,
    `**${escapeMarkdown(decisionOf(card))}**`,
    escapeMarkdown(cautionOf(card) ?? ""),
    facts([
      ["Base model", model.model + (model.revision && `, revision ${model.revision}`)],
      ["Its licence", licence.license_name ?? licence.license ?? "not known. Look it up before you publish this model"],
      ["Intervention", card.intervention],
      ["Export", exported?.how],
      ...(exported?.proofs ?? []).map((proof): [string, string] => ["Proof", describeProof(proof)]),
    ]),
    ...card.verdicts.flatMap((verdict) => [
      `## ${escapeMarkdown(`Gates: ${titleOf({ ...card, ...verdict })}`)}`,
      escapeMarkdown(`Judged on ${verdict.scope}.`),
      [HEADINGS, HEADINGS.map(() => "---"), ...rowsOf(verdict)].map(row).join("\n"),
      bullets(notesOf(verdict).map(escapeMarkdown)),
    ]),
    "## What the verdict assumes",
    bullets(card.conditions.map(escapeMarkdown)),
    "## What was not measured",
    bullets(card.notMeasured.map((line) => escapeMarkdown(line).replace(/\\`(faithsteer [\w -]+)\\`/, "`$1`"))),
    "## Files",
    facts([
      ...Object.entries(exported?.hashes ?? {}).map(([name, sum]): [string, string] => [
        "Exported",
        `${name}, SHA-256 ${sum}`,
      ]),
      ...card.provenance,
    ]),
    ...(commands ? ["## To repeat it", `${fence}sh\n${commands}\n${fence}`] : []),
  ];
  return `${sections.filter(Boolean).join("\n\n")}\n`;
}

/** The card for a terminal. */
export function describeCard(card: Card): string {
  const lines = [
    ...describeStanding(card),
    "",
    ...wrap(`${card.model.model} (${card.model.precision}), ${card.intervention}`),
    ...card.verdicts.flatMap((verdict) => [
      "",
      ...wrap(`${titleOf({ ...card, ...verdict })}: ${verdict.scope}`),
      ...aligned([HEADINGS, ...rowsOf(verdict)]),
    ]),
    "",
    ...(card.exported?.proofs ?? []).flatMap((proof) => wrap(describeProof(proof))),
  ];
  return lines.join("\n").trimEnd();
}

/** The decision and any gate that was not passed, as lines for a terminal. */
export function describeStanding(card: Card): string[] {
  const reminder = card.hasSystemPrompt
    ? "It was judged under the deployment's system prompt, so send that with each request."
    : [];
  return [decisionOf(card), cautionOf(card) ?? [], reminder].flat().flatMap((text) => wrap(text));
}

function decisionOf({ decision, method }: Card): string {
  return describeDecision({ ...decision, method });
}

/** Undefined if every gate passed. */
function cautionOf({ verdicts }: Card): string | undefined {
  const named = (outcome: string): string[] =>
    verdicts.flatMap(({ gates, readout }) =>
      GATES.filter((gate) => gates[gate] === outcome).map(
        (gate) => GATE_NAMES[gate] + (readout === "answer" && verdicts.length > 1 ? " on text" : ""),
      ),
    );
  const [failed, open] = [named("fail"), named("incomplete")];
  const sentences = [
    failed.length > 0 && `This intervention failed ${list(failed)}.`,
    open.length > 0 && `${list(open)} ${open.length > 1 ? "are" : "is"} incomplete.`,
  ];
  return sentences.filter(Boolean).join(" ") || undefined;
}

function rowsOf(verdict: CardVerdict): string[][] {
  const cellsOf = ({ name, value, interval, bound, isCeiling, isChange }: Finding): string[] => {
    const show = isChange ? change : level;
    return [name, show(value), interval ? span(interval, show) : "–", `${isCeiling ? "≤" : "≥"} ${exact(bound)}`];
  };
  const outcomeOf = (gate: Gate): string => {
    const outcome = verdict.gates[gate];
    const doubt = doubtsOf(verdict, gate).length > 0 ? ", with a doubt" : "";
    return outcome === "incomplete" ? outcome : `${outcome} (${GATE_LABELS[gate][outcome]})${doubt}`;
  };
  return GATES.flatMap((gate) => {
    const own = verdict.criteria.filter((one) => one.gate === gate).map(cellsOf);
    return (own.length > 0 ? own : [["–", "–", "–", "–"]]).map((cells, index) => [
      ...(index === 0 ? [GATE_NAMES[gate], outcomeOf(gate)] : ["", ""]),
      ...cells,
    ]);
  });
}

function notesOf({ reasons, flags }: CardVerdict): string[] {
  return [
    ...GATES.flatMap((gate) => (reasons[gate].length > 0 ? `${GATE_NAMES[gate]}: ${reasons[gate].join("; ")}.` : [])),
    ...flags.map(({ message }) => message),
  ];
}
