import type { JSX } from "preact";
import { groupBy, unique } from "../../base/records.js";
import type { Finding, Gate, Result, Verdict } from "../../evidence/result.js";
import { doubtsOf, GATE_LABELS, GATE_NAMES, GATES, isClear } from "../../evidence/result.js";
import { rulesOf, titleOf } from "../../readouts/parts.js";
import { decisive } from "../../verdict/decision.js";
import {
  briefWarnings,
  byTitle,
  carryOver,
  describeFired,
  describeLevels,
  describeScope,
  doubtOf,
  SIGN_LEGEND,
  signOf,
} from "../standing.js";
import { counted, describeJudged, describePositions, exact, list, marksOf, showFinding, span } from "../wording.js";
import { Grid } from "./grid.js";
import { Note } from "./parts.js";
import { Defined, Message } from "./terms.js";
import { VerdictWarnings } from "./warnings.js";

const QUESTIONS: Record<Gate, string> = {
  controllability: "does it steer?",
  utility: "are abilities kept?",
  robustness: "does it survive stress?",
};

const ADVICE: Record<Result["decision"]["advice"], string> = {
  ship: "Ship it",
  "use-prompt": "Use the prompt",
  undecided: "Undecided",
  "do-not-ship": "Do not ship",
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

/** Counts the rows that the tables show. A quiz's gates and those of text are counted apart. */
export function Tally({ verdicts }: { verdicts: Verdict[] }): JSX.Element | null {
  if (verdicts.length === 1) return null;
  const kinds = groupBy(verdicts, ({ readout }) => [readout]);
  const isOneTask = unique(verdicts.map(({ task }) => task)).length === 1;
  const sentencesOf = (own: Verdict[]): string => {
    const passing = own.filter(({ profile }) => profile.length === GATES.length);
    const names = passing.map(({ method, task }) => (isOneTask ? method : `${method} on ${task}`));
    const who = names.length > MOST_NAMED ? `${names.length}` : list(names) || "none";
    const doubted = passing.filter((one) => !GATES.every((gate) => isClear(one, gate, "pass"))).length;
    const caution = doubted === 0 ? "" : `, ${doubted < passing.length ? `${doubted} of them` : "but"} with doubts`;
    const counts = GATES.map((gate) => {
      const count = (outcome: string): number => own.filter(({ gates }) => gates[gate] === outcome).length;
      const open = count("incomplete") > 0 ? `, and is incomplete for ${count("incomplete")}` : "";
      const unclear = own.filter((one) => one.gates[gate] === "pass" && !isClear(one, gate, "pass")).length;
      return `${GATE_NAMES[gate]} passes for ${count("pass") || "none"}${unclear > 0 ? ` (${unclear} with doubts)` : ""}${open}.`;
    });
    const rows = `${counted(own.length, "row")} judged on ${own[0].scorer ? "written answers" : "multiple choice"}`;
    return `Of the ${rows}, ${who} ${names.length > 1 ? "pass" : "passes"} all three gates${caution}. ${counts.join(" ")}`;
  };
  return <p class="tally">{kinds.map(sentencesOf).join(" ")}</p>;
}

/** The decision on a verdict's row. A row that has both verdicts shows it beside the one that it rests on. */
function Advice({ verdict, results }: { verdict: Verdict; results: Result[] }): JSX.Element | null {
  const row = results.find(({ task, method }) => task === verdict.task && method === verdict.method) as Result;
  if (decisive(row).readout !== verdict.readout) return null;
  return (
    <b class={`row-advice ${row.decision.advice}`} title={row.decision.reason}>
      {ADVICE[row.decision.advice]}
    </b>
  );
}

/** Every task's gates on one screen. `tasks` holds each task's verdicts. */
export function Overview({ tasks, results }: { tasks: Verdict[][]; results: Result[] }): JSX.Element {
  const methods = unique(tasks.flat().map(({ method }) => method));
  const cell = (verdict?: Verdict): JSX.Element | undefined =>
    verdict && (
      <>
        <span class="chips">
          {GATES.map((gate) => (
            <Chip key={gate} verdict={verdict} gate={gate} />
          ))}
        </span>
        <Advice verdict={verdict} results={results} />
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
          text={`Each cell has the signs of Gates 1, 2 and 3: ${SIGN_LEGEND} Under them are the decision and the main figure, first unsteered and then steered. Pick a task to see its reasons and charts.`}
        />
      </Note>
      <Grid headings={["Task", ...methods]} rows={rows} columnWidths={() => 140} />
    </div>
  );
}

interface CardProps {
  /** One task's verdicts under one readout. */
  verdicts: Verdict[];
  all: Verdict[];
  results: Result[];
}

export function VerdictCard({ verdicts, all, results }: CardProps): JSX.Element {
  const [first] = verdicts;
  const isMixed = unique(verdicts.flatMap(({ positions }) => positions ?? [])).length > 1;
  const rows = verdicts.map((verdict) => ({
    cells: [
      <>
        {verdict.method} <Advice verdict={verdict} results={results} />
        <small>
          {describeJudged(verdict) + (isMixed && verdict.positions ? `, ${verdict.positions} positions` : "")}
        </small>
        <small>{Object.values(describeLevels(verdict)).join(" ")}</small>
        <small class="doubt">{briefWarnings(verdict)[0]}</small>
      </>,
      ...GATES.map((gate) => <GateCell key={gate} verdict={verdict} gate={gate} />),
    ],
  }));
  const notes = verdicts.flatMap((one) =>
    [first.scorer && carryOver(one, all), describeFired(one)].flatMap((note) => (note ? `${one.method}: ${note}` : [])),
  );
  const hasIntervals = verdicts.some(({ criteria }) => criteria.some(({ interval }) => interval));
  return (
    <div class="card verdict">
      <h3>
        {titleOf(first)} {byTitle(all).length > 1 && <Marks results={verdicts} />}
      </h3>
      <Note>
        <Defined text={`These verdicts rest on ${describeScope(first)}. ${describePositions(verdicts)}`} />{" "}
        {first.scorer && <a href="#answers">Read the answers.</a>}
      </Note>
      <Grid
        headings={["Method", ...GATES.map((gate) => `${GATE_NAMES[gate]}: ${QUESTIONS[gate]}`)]}
        rows={rows}
        columnWidths={(column) => (column === 0 ? 150 : 200)}
      />
      <Note>
        {SIGN_LEGEND} An arrow goes from the unsteered figure to the row's.
        {hasIntervals && " Brackets hold 95% intervals."}
      </Note>
      {notes.map((note) => (
        <Note key={note}>{note}</Note>
      ))}
      <VerdictWarnings verdicts={verdicts} />
    </div>
  );
}

/** Only a pass with no doubt is filled. */
export function Chip({ verdict, gate, label }: { verdict: Verdict; gate: Gate; label?: string }): JSX.Element {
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
  const criteria = verdict.criteria.filter((finding) => finding.gate === gate);
  // The reasons start with the unmet criteria, which have lines of their own. A scorer's fault is said once, below.
  const gaps = rulesOf(verdict).distrust?.(verdict)
    ? []
    : verdict.reasons[gate].slice(criteria.filter(({ met }) => met === false).length);
  // An incomplete gate has no outcome to doubt, but what was measured of it can be borderline.
  const borderline = verdict.confidence[gate].borderline ? ["borderline"] : [];
  const doubts = unique([...doubtsOf(verdict, gate).map(({ brief }) => brief), ...borderline]);
  return (
    <>
      <Chip verdict={verdict} gate={gate} label={GATE_LABELS[gate][verdict.gates[gate]]} />
      {criteria.map((finding) => (
        <Criterion key={finding.metric} finding={finding} verdict={verdict} />
      ))}
      {gaps.map((gap) => (
        <small key={gap}>
          <Message text={gap} />
        </small>
      ))}
      <small class="doubt">{doubts.length > 0 && <Defined text={doubts.join("; ")} />}</small>
    </>
  );
}

function Criterion({ finding, verdict: { stress } }: { finding: Finding; verdict: Verdict }): JSX.Element {
  const { name, metric, value, interval, met, bound, isCeiling } = finding;
  const show = showFinding(finding);
  const worst = metric === "retention" && Object.keys(stress).find((one) => stress[one].retention === value);
  const text = [
    `${name} ${show.value}`,
    interval && ` ${span(interval, show.other).replace(" ", "\u00a0")}`,
    worst && ` under ${worst}`,
    met === false && `, needs\u00a0${isCeiling ? "≤" : "≥"}\u00a0${exact(bound)}`,
  ];
  return (
    <small class={met === false ? "unmet" : undefined}>
      <Defined text={text.filter(Boolean).join("")} />
    </small>
  );
}
