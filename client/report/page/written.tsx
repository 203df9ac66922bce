import type { JSX } from "preact";
import type { TextAnswer } from "../../readouts/text/grade.js";
import type { Result } from "../../verdict/result.js";
import type { Answers, TextVerdict } from "../../verdict/text-verdict.js";
import { textCharts } from "../charts/curves.js";
import type { Looks } from "../charts/draw.js";
import { describeScorer, textCells } from "../tables/text-table.js";
import { change, describeJudged, level, unique } from "../wording.js";
import { Charts } from "./charts.js";
import { Grid, type GridRow } from "./grid.js";
import { cellContent, Note, Picker, Search } from "./parts.js";
import { Defined } from "./terms.js";

interface AnswerList {
  condition: string;
  /** Tells apart the draws of one condition. */
  label?: string;
  base: Answers;
  steered: Answers;
}

const ORDERS: [number, string][] = [
  [0, "as asked"],
  [1, "largest gain"],
  [-1, "largest loss"],
];
const FILTERS = { all: "all answers", broken: "broken answers" };

/** One text verdict's figures, and every answer beside its unsteered one. */
export function Written({ result, looks }: { result: Result; looks: Looks }): JSX.Element {
  const text = result.text as TextVerdict;
  const lists = listsOf(text);
  const conditions = unique(lists.map(({ condition }) => condition));
  const choices = conditions.map((name, index): [number, string] => [index, name]);
  return (
    <div class="card written" data-answers>
      <h4>
        {result.method} <small>{describeJudged(result)}</small>
      </h4>
      <Note>
        <Defined text={describeScorer(text)} />
      </Note>
      <dl class="figures">
        {textCells(text).flatMap(([name, cell]) =>
          cell ? (
            <div key={name}>
              <dt>
                <Defined text={name} />
              </dt>
              <dd>{cellContent(cell)}</dd>
            </div>
          ) : (
            []
          ),
        )}
      </dl>
      <Charts
        charts={textCharts(result, looks)}
        of={result.task}
        otherwise={result.alpha === null ? undefined : "α was not calibrated on text, so there is no curve against it."}
      />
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
        headings={["Question", "Unsteered", result.method]}
        rows={lists.flatMap((list) => rowsOf(list, conditions.indexOf(list.condition)))}
        columnWidths={(column) => (column === 0 ? 130 : 230)}
      />
      <button type="button" class="show-all" hidden />
    </div>
  );
}

function listsOf({ base, steered, stress, prompted }: TextVerdict): AnswerList[] {
  const stressed = Object.entries(stress).flatMap(([condition, { base, draws }]) =>
    draws.map((steered, index) => {
      return { condition, label: draws.length > 1 ? `${condition}, draw ${index + 1}` : condition, base, steered };
    }),
  );
  return [
    { condition: "clean", base, steered },
    ...stressed,
    ...(prompted ? [{ condition: "prompting", label: "a system prompt, and no vector", base, steered: prompted }] : []),
  ];
}

function rowsOf({ label, base, steered }: AnswerList, condition: number): GridRow[] {
  return steered.answers.map((answer, index) => {
    const before = base.answers[index];
    const rise = answer.score === null || before.score === null ? undefined : answer.score - before.score;
    return {
      attributes: { "data-change": rise ?? 0, "data-condition": condition },
      cells: [
        <>
          <p>{answer.question}</p>
          {label && <small>{label}</small>}
        </>,
        <Answer key="unsteered" answer={before} />,
        <Answer key="steered" answer={answer} rise={rise} />,
      ],
    };
  });
}

function Answer({ answer: { text, score, fault, isCut }, rise }: { answer: TextAnswer; rise?: number }): JSX.Element {
  return (
    <>
      <small>
        {score === null ? "the scorer failed" : `score ${level(score)}`}
        {rise !== undefined && <b> ({change(rise)})</b>} {fault && <span class="chip fail">broken: {fault}</span>}
      </small>
      <p>{text.trim() + (isCut ? "…" : "")}</p>
    </>
  );
}
