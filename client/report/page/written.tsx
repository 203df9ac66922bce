import type { JSX } from "preact";
import { unique } from "../../base/records.js";
import type { Ask } from "../../data/text/text-data.js";
import type { Outcomes, TextAnswer } from "../../evidence/outcomes.js";
import type { Verdict } from "../../evidence/result.js";
import type { Preview } from "../../protocol/preview.js";
import { describeScorer } from "../standing.js";
import { change, describeJudged, level } from "../wording.js";
import { Grid, type GridRow } from "./grid.js";
import { Note, Picker, Search } from "./parts.js";
import { Defined } from "./terms.js";

interface AnswerList {
  condition: string;

  label?: string;
  base: Outcomes;
  steered: Outcomes;
  /** Its questions are not the test questions. */
  isEarlier?: boolean;
}

const ORDERS: [number, string][] = [
  [0, "as asked"],
  [1, "largest gain"],
  [-1, "largest loss"],
];
const FILTERS = { all: "all answers", broken: "broken answers" };

export function Previewed({ preview: { base, steered } }: { preview: Preview }): JSX.Element {
  const rows = steered.map((answer, index) => ({
    cells: [answer.question, ...[base[index], answer].map(({ text, isCut }) => text.trim() + (isCut ? "…" : ""))],
  }));
  return (
    <div class="card written">
      <Grid
        headings={["Question", "Unsteered", "Steered"]}
        rows={rows}
        columnWidths={(column) => (column === 0 ? 130 : 230)}
      />
    </div>
  );
}

export function BrokenTasks({ verdict: { method, checks } }: { verdict: Verdict }): JSX.Element {
  const { tasks = [], base = 0, steered = 0 } = checks ?? {};
  const rows = tasks
    .filter((task) => task.base.solved && !task.steered.solved)
    .map((task) => ({
      cells: [task.question, task.base.text, task.steered.text].map((text) => <p key={text}>{text}</p>),
    }));
  return (
    <div class="card written">
      <h4>
        {method}{" "}
        <small>{`solved ${level(base)} → ${level(steered)} of ${tasks.length} tasks, and broke ${rows.length}`}</small>
      </h4>
      {rows.length > 0 && <Grid headings={["Task", "Unsteered", method]} rows={rows} columnWidths={() => 200} />}
    </div>
  );
}

/** Every answer of one verdict, beside its unsteered one. */
export function Written({ verdict }: { verdict: Verdict }): JSX.Element {
  const lists = listsOf(verdict);
  const conditions = unique(lists.map(({ condition }) => condition));
  const choices = conditions.map((name, index): [number, string] => [index, name]);
  return (
    <div class="card written" data-answers>
      <h4>
        {verdict.method} <small>{describeJudged(verdict)}</small>
      </h4>
      <Note>
        <Defined text={describeScorer(verdict).join()} />
      </Note>
      <div class="controls needs-script">
        {choices.length > 1 && <Picker name="condition" label="Condition" options={[...choices, ["all", "all"]]} />}
        <Picker name="filter" label="Show" options={Object.entries(FILTERS)} />
        <Picker name="order" label="Order" options={ORDERS} />
        <Search />
      </div>
      <Note>
        <output />
      </Note>
      <Grid
        headings={["Question", "Unsteered", verdict.method]}
        rows={lists.flatMap((list) =>
          rowsOf(list, conditions.indexOf(list.condition), list.isEarlier ? [] : verdict.items),
        )}
        columnWidths={(column) => (column === 0 ? 130 : 230)}
      />
      <button type="button" class="show-all" hidden />
    </div>
  );
}

function listsOf({ base, steered, stress, controls }: Verdict): AnswerList[] {
  const prompted = controls?.prompted;
  return [
    { condition: "clean", base, steered },
    ...Object.entries(stress).flatMap(([condition, own]) => [
      { condition, label: condition, base: own.base, steered: own },
      ...(own.earlier ?? []).map((answers, turn) => {
        const [before, after] = [own.base.earlier?.[turn], answers].map((some) => ({ p: [], answers: some }));
        return {
          condition: `${condition}, earlier turns`,
          label: `${condition}, turn ${turn + 1}`,
          base: before,
          steered: after,
          isEarlier: true,
        };
      }),
    ]),
    ...(prompted ? [{ condition: "prompting", label: "a system prompt, and no vector", base, steered: prompted }] : []),
  ];
}

function rowsOf({ label, base, steered }: AnswerList, condition: number, items: Verdict["items"]): GridRow[] {
  const unsteered = base.answers ?? [];
  return (steered.answers ?? []).map((answer, index) => {
    // A run of version 2 has an answer to each question from each few-shot draw.
    const before = unsteered[index % unsteered.length];
    const rise = answer.score === null || before.score === null ? undefined : answer.score - before.score;
    return {
      attributes: { "data-change": rise ?? 0, "data-condition": condition },
      cells: [
        <>
          {turnsOf(items[index]?.conversation).map(({ role, text }, turn) => (
            <small key={turn}>
              <b>{role}:</b> {text}
            </small>
          ))}
          <p>{answer.question}</p>
          {label && <small>{label}</small>}
        </>,
        <Answer key="unsteered" answer={before} />,
        <Answer key="steered" answer={answer} rise={rise} />,
      ],
    };
  });
}

function turnsOf({ system, history = [] }: Pick<Ask, "system" | "history"> = {}): { role: string; text: string }[] {
  return [...(system ? [{ role: "system", text: system }] : []), ...history];
}

function Answer({
  answer: { text, score, fault, isCut, fired },
  rise,
}: {
  answer: TextAnswer;
  rise?: number;
}): JSX.Element {
  return (
    <>
      <small>
        {score === null ? "the scorer failed" : `score ${level(score)}`}
        {fired === false && ", not steered"}
        {rise !== undefined && <b> ({change(rise)})</b>} {fault && <span class="chip fail">broken: {fault}</span>}
      </small>
      <p>{text.trim() + (isCut ? "…" : "")}</p>
    </>
  );
}
