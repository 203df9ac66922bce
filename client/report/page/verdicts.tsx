import type { JSX } from "preact";
import { unique } from "../../base/records.js";
import type { Gate, Verdict } from "../../evidence/result.js";
import { GATE_LABELS, GATE_NAMES, GATES } from "../../evidence/result.js";
import { rulesOf, titleOf } from "../../readouts/parts.js";
import {
  briefWarnings,
  byTitle,
  carryOver,
  describeFiring,
  describeLevels,
  describeScope,
  doubtOf,
  SIGN_LEGEND,
  signOf,
} from "../standing.js";
import { change, describeJudged, describePositions, level, list, marksOf } from "../wording.js";
import { Grid } from "./grid.js";
import { Note } from "./parts.js";
import { Defined } from "./terms.js";
import { VerdictWarnings } from "./warnings.js";

const QUESTIONS: Record<Gate, string> = {
  controllability: "does it steer?",
  utility: "are abilities kept?",
  robustness: "does it survive stress?",
};

const MOST_NAMED = 3;

export function Marks({ results }: { results: Verdict[] }): JSX.Element {
  return (
    <>
      {unique(results.flatMap(marksOf)).map((mark) => (
        <span key={mark} class="mark">
          <Defined text={mark} />
        </span>
      ))}
    </>
  );
}

/** The whole run in one sentence. */
export function Headline({ verdicts }: { verdicts: Verdict[] }): JSX.Element {
  const passing = verdicts.filter(({ profile }) => profile.length === GATES.length);
  const names = passing.map((one) => `${one.method} on ${titleOf(one)}`);
  const who =
    names.length > MOST_NAMED ? `${names.length} of the ${verdicts.length} verdicts` : list(names) || "Nothing";
  const doubted = passing.filter((one) => GATES.some((gate) => doubtOf(one, gate))).length;
  const caution = doubted === 0 ? "" : `, ${doubted < passing.length ? `${doubted} of them` : "but"} with doubts`;
  const counts = GATES.map((gate) => {
    const count = (outcome: string): number => verdicts.filter(({ gates }) => gates[gate] === outcome).length;
    const open = count("incomplete") > 0 ? `, and ${count("incomplete")} incomplete` : "";
    return `${GATE_NAMES[gate]}: ${count("pass")} of ${verdicts.length} passed${open}.`;
  });
  return (
    <p class="headline">
      <b>{`${who} ${names.length > 1 ? "pass" : "passes"} all three gates${caution}.`}</b>{" "}
      {verdicts.length > 1 && counts.map((count) => <span key={count}>{count} </span>)}
    </p>
  );
}

/** Every task's gates on one screen. `tasks` holds each task's verdicts. */
export function Overview({ tasks }: { tasks: Verdict[][] }): JSX.Element {
  const methods = unique(tasks.flat().map(({ method }) => method));
  const cell = (verdict?: Verdict): JSX.Element | undefined =>
    verdict && (
      <>
        <span class="chips">
          {GATES.map((gate) => (
            <Chip key={gate} verdict={verdict} gate={gate} />
          ))}
        </span>
        <small>{Object.values(describeLevels(verdict)).join(" ")}</small>
        <small class="doubt">{briefWarnings(verdict)[0]}</small>
      </>
    );
  const rows = tasks.flatMap((verdicts, index) =>
    byTitle(verdicts).map((own) => ({
      cells: [
        <a key="task" href="#verdict" data-picks={index}>
          {titleOf(own[0])}
        </a>,
        ...methods.map((method) => cell(own.find((verdict) => verdict.method === method))),
      ],
    })),
  );
  return (
    <div class="card overview">
      <Note>
        <Defined
          text={`The signs are Gates 1, 2 and 3: ${SIGN_LEGEND} Under them is APC or the mean score, unsteered and steered. Pick a task for its reasons.`}
        />
      </Note>
      <Grid headings={["Task", ...methods]} rows={rows} columnWidths={() => 140} />
    </div>
  );
}

/** One task's verdicts under one readout. `all` are those of the whole run. */
export function VerdictCard({ verdicts, all }: { verdicts: Verdict[]; all: Verdict[] }): JSX.Element {
  const [first] = verdicts;
  const { base, scorer } = first;
  const unsteered = [
    base.acc === undefined ? [] : `ACC ${level(base.acc)}`,
    `${rulesOf(first).names.level} ${level(base.apc)}`,
  ];
  const scope = `On ${describeScope(first)}${describePositions(verdicts)}. Unsteered: ${unsteered.flat().join(", ")}.`;
  const rows = verdicts.map((verdict) => ({
    cells: [
      <>
        {verdict.method}
        <small>{describeJudged(verdict)}</small>
        {verdict.reduces && <small>{Object.values(describeLevels(verdict)).join(" ")}</small>}
        <small class="doubt">{briefWarnings(verdict)[0]}</small>
      </>,
      ...GATES.map((gate) => <GateCell key={gate} verdict={verdict} gate={gate} />),
    ],
  }));
  const links = verdicts.flatMap((one) =>
    scorer && carryOver(one, all) ? `${one.method}: ${carryOver(one, all)}` : [],
  );
  return (
    <div class="card verdict">
      <h3>
        {titleOf(first)} <Marks results={verdicts} />
      </h3>
      <Note>
        <Defined text={scope} /> {scorer && <a href="#text">Read the answers.</a>}
      </Note>
      <Grid
        headings={["Method", ...GATES.map((gate) => `${GATE_NAMES[gate]}: ${QUESTIONS[gate]}`)]}
        rows={rows}
        columnWidths={(column) => (column === 0 ? 140 : 180)}
      />
      {[...links, ...unique(verdicts.flatMap(describeFiring))].map((note) => (
        <Note key={note}>{note}</Note>
      ))}
      <Note>{SIGN_LEGEND}</Note>
      <VerdictWarnings verdicts={verdicts} />
    </div>
  );
}

/** Only a pass with no doubt is filled. */
function Chip({ verdict, gate, label }: { verdict: Verdict; gate: Gate; label?: string }): JSX.Element {
  const [outcome, doubt] = [verdict.gates[gate], doubtOf(verdict, gate)];
  return (
    <span
      class={`chip ${outcome}${doubt ? " doubted" : ""}`}
      title={`${GATE_NAMES[gate]}: ${outcome}${doubt ? ` (${doubt})` : ""}`}
    >
      {[signOf(verdict, gate), label].filter(Boolean).join(" ")}
    </span>
  );
}

function GateCell({ verdict, gate }: { verdict: Verdict; gate: Gate }): JSX.Element {
  const [outcome, doubt] = [verdict.gates[gate], doubtOf(verdict, gate)];
  const grounds = verdict.criteria
    .filter((finding) => finding.gate === gate && outcome !== "fail")
    .map(({ name, value, isChange }) => `${name} ${(isChange ? change : level)(value)}`);
  const lines = [...(grounds.length > 0 ? [grounds.join(", ")] : []), ...verdict.reasons[gate]];
  return (
    <>
      <Chip verdict={verdict} gate={gate} label={GATE_LABELS[gate][outcome]} />
      {lines.map((line) => (
        <small key={line}>
          <Defined text={line} />
        </small>
      ))}
      <small class="doubt">{doubt && <Defined text={doubt} />}</small>
    </>
  );
}
