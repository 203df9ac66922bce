import type { JSX } from "preact";
import { GATES, type Gate } from "../../verdict/gates.js";
import type { Result } from "../../verdict/result.js";
import type { TextVerdict } from "../../verdict/text-verdict.js";
import { GATE_LABELS, GATE_NAMES } from "../../verdict/wording.js";
import { describeCarryOver } from "../tables/text-table.js";
import { type Mark, signOf } from "../terminal/standing.js";
import { byKind, SIGN_LEGEND, taskOf, type Verdict } from "../verdicts.js";
import { change, describeJudged, describePositions, level, list, marksOf, unique } from "../wording.js";
import { Grid } from "./grid.js";
import { Note } from "./parts.js";
import { Defined } from "./terms.js";
import { VerdictWarnings } from "./warnings.js";

const QUESTIONS: Record<Gate, string> = {
  controllability: "does it steer?",
  utility: "are abilities kept?",
  robustness: "does it survive stress?",
};
const DOUBTS: Partial<Record<NonNullable<Mark["doubt"]>, string>> = {
  borderline: "borderline",
  "few items": "on too few items",
  "starter set": "demonstration",
  "by seed": "not with every seed",
};
const FLAGGED = "see the warnings";
const MOST_NAMED = 3;

export function Marks({ results }: { results: Result[] }): JSX.Element {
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
  const passing = verdicts.filter(({ marks }) => GATES.every((gate) => marks[gate].outcome === "pass"));
  const names = passing.map((one) => `${one.result.method} on ${taskOf(one)}`);
  const who =
    names.length > MOST_NAMED ? `${names.length} of the ${verdicts.length} verdicts` : list(names) || "Nothing";
  const doubted = passing.filter(({ marks }) => GATES.some((gate) => marks[gate].doubt)).length;
  const caution = doubted === 0 ? "" : `, ${doubted < passing.length ? `${doubted} of them` : "but"} with doubts`;
  const counts = GATES.map((gate) => {
    const count = (outcome: string): number => verdicts.filter(({ marks }) => marks[gate].outcome === outcome).length;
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
  const methods = unique(tasks.flat().map(({ result }) => result.method));
  const cell = (verdict?: Verdict): JSX.Element | undefined =>
    verdict && (
      <>
        <span class="chips">
          {GATES.map((gate) => (
            <Chip key={gate} verdict={verdict} gate={gate} />
          ))}
        </span>
        <small>{`${verdict.isText ? "score" : "APC"} ${verdict.levels.map(level).join(" → ")}`}</small>
        <small class="doubt">{verdict.warnings[0]}</small>
      </>
    );
  const rows = tasks.flatMap((verdicts, index) =>
    byKind(verdicts).map((own) => ({
      cells: [
        <a key="task" href="#verdict" data-picks={index}>
          {taskOf(own[0])}
        </a>,
        ...methods.map((method) => cell(own.find(({ result }) => result.method === method))),
      ],
    })),
  );
  return (
    <div class="card overview">
      <Note>
        <Defined
          text={`The signs are Gates 1, 2 and 3: ${SIGN_LEGEND} Under them is APC, unsteered and steered. Pick a task for its reasons.`}
        />
      </Note>
      <Grid headings={["Task", ...methods]} rows={rows} columnWidths={() => 140} />
    </div>
  );
}

/** One task's verdicts on the quiz, and those on text. */
export function TaskVerdicts({ verdicts }: { verdicts: Verdict[] }): JSX.Element {
  return (
    <>
      {byKind(verdicts).map((own, index) => (
        <VerdictCard key={index} verdicts={own} />
      ))}
    </>
  );
}

function VerdictCard({ verdicts }: { verdicts: Verdict[] }): JSX.Element {
  const results = verdicts.map(({ result }) => result);
  const [{ isText }] = verdicts;
  const [{ items, base, text }] = results;
  const { answers, score } = (text as TextVerdict)?.base ?? {};
  const scope = isText
    ? `Written answers to ${answers.length} questions${describePositions(results)}. Unsteered: score ${level(score)}.`
    : `${items.length} multiple-choice test items${describePositions(results)}. Unsteered: ACC ${level(base.acc)}, APC ${level(base.apc)}.`;
  const rows = verdicts.map((verdict) => ({
    cells: [
      <>
        {verdict.result.method}
        <small>{describeJudged(verdict.result)}</small>
        <small class="doubt">{verdict.warnings[0]}</small>
      </>,
      ...GATES.map((gate) => <GateCell key={gate} verdict={verdict} gate={gate} />),
    ],
  }));
  return (
    <div class="card verdict">
      <h3>
        {taskOf(verdicts[0])} <Marks results={results} />
      </h3>
      <Note>
        <Defined text={scope} /> {isText && <a href="#text">Read the answers.</a>}
      </Note>
      <Grid
        headings={["Method", ...GATES.map((gate) => `${GATE_NAMES[gate]}: ${QUESTIONS[gate]}`)]}
        rows={rows}
        columnWidths={(column) => (column === 0 ? 140 : 180)}
      />
      {isText && results.flatMap(describeCarryOver).map((note) => <Note key={note}>{note}</Note>)}
      <VerdictWarnings verdicts={verdicts} />
    </div>
  );
}

/** Only a pass with no doubt is filled. */
function Chip({ verdict, gate, label }: { verdict: Verdict; gate: Gate; label?: string }): JSX.Element {
  const mark = verdict.marks[gate];
  const title = `${GATE_NAMES[gate]}: ${mark.outcome}${mark.doubt ? ` (${DOUBTS[mark.doubt] ?? FLAGGED})` : ""}`;
  return (
    <span class={`chip ${mark.outcome}${mark.doubt ? " doubted" : ""}`} title={title}>
      {[signOf(mark), label].filter(Boolean).join(" ")}
    </span>
  );
}

function GateCell({ verdict, gate }: { verdict: Verdict; gate: Gate }): JSX.Element {
  const { marks, reasons, isText, deltaAccCap, worstRetention } = verdict;
  const { outcome, doubt } = marks[gate];
  const [reached, rise] = [level(verdict.levels[1]), change(verdict.change.value)];
  const grounds = {
    controllability: isText ? `score ${reached}, change ${rise}` : `APC ${reached}, ΔAPC ${rise}`,
    utility: deltaAccCap !== undefined && `ΔACC_cap ${change(deltaAccCap)}`,
    robustness: worstRetention !== undefined && `worst retention ${level(worstRetention)}`,
  };
  const lines = [...(outcome === "fail" ? [] : [grounds[gate] || []].flat()), ...reasons[gate]];
  return (
    <>
      <Chip verdict={verdict} gate={gate} label={GATE_LABELS[gate][outcome]} />
      {lines.map((line) => (
        <small key={line}>
          <Defined text={line} />
        </small>
      ))}
      <small class="doubt">{doubt && <Defined text={DOUBTS[doubt] ?? FLAGGED} />}</small>
    </>
  );
}
