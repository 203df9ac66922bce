import type { JSX } from "preact";
import { unique } from "../../base/records.js";
import type { TextAnswer } from "../../evidence/outcomes.js";
import type { Verdict } from "../../evidence/result.js";
import type { Preview } from "../../protocol/preview.js";
import { type AnswerPair, answerPairsOf, type Turn } from "../answer-pairs.js";
import { change, counted, describeJudged, level } from "../wording.js";
import { Grid, type GridRow } from "./grid.js";
import { Note, Picker, Search } from "./parts.js";

/** A value names the figure to sort by, and its sign. */
const ORDERS = {
  "change 0": "as asked",
  "score 1": "highest score",
  "score -1": "lowest score",
  "change 1": "largest gain",
  "change -1": "largest loss",
};
const FILTERS = { all: "all answers", broken: "broken answers" };
const columnWidths = (column: number): number => (column === 0 ? 160 : 230);

/** The words of the model or of a user. */
export function Said({ text, isCut }: { text: string; isCut?: boolean }): JSX.Element {
  return <p class="said">{text.trim() + (isCut ? " …" : "")}</p>;
}

export function Previewed({ preview: { base, steered } }: { preview: Preview }): JSX.Element {
  const rows = steered.map((answer, index) => ({
    cells: [{ text: answer.question }, base[index], answer].map((own, place) => <Said key={place} {...own} />),
  }));
  return (
    <div class="card written">
      <Grid headings={["Question", "Unsteered", "Steered"]} rows={rows} columnWidths={columnWidths} />
    </div>
  );
}

/** Every answer of one verdict, beside its unsteered one. */
export function Written({ verdict }: { verdict: Verdict }): JSX.Element {
  const pairs = answerPairsOf(verdict);
  const conditions = unique(pairs.map(({ condition }) => condition));
  const rowOf = (pair: AnswerPair): GridRow => {
    const { condition, label, history, base, steered } = pair;
    const [before, after] = [base, steered].map(({ answer }) => answer.score);
    const rise = before === null || after === null ? undefined : after - before;
    const isLowering = verdict.reduces !== undefined;
    return {
      attributes: {
        "data-change": rise ?? 0,
        "data-score": after ?? "",
        "data-condition": conditions.indexOf(condition),
      },
      cells: [
        <>
          <Turns turns={history} />
          <Said text={steered.answer.question} />
          {label && <small>{label}</small>}
        </>,
        <Answer key="base" {...base} isLowering={isLowering} />,
        <Answer key="steered" {...steered} isLowering={isLowering} rise={rise} />,
      ],
    };
  };
  return (
    <div class="card written" data-answers>
      <h4>
        {verdict.method} <small>{describeJudged(verdict)}</small>
      </h4>
      <div class="controls needs-script">
        {conditions.length > 1 && (
          <Picker name="condition" label="Prompts" options={[...conditions.entries(), ["all", "all"]]} />
        )}
        <Picker name="filter" label="Show" options={Object.entries(FILTERS)} />
        <Picker name="order" label="Order" options={Object.entries(ORDERS)} />
        <Search />
      </div>
      <Note>
        <output />
      </Note>
      <Grid headings={["Question", "Unsteered", verdict.method]} rows={pairs.map(rowOf)} columnWidths={columnWidths} />
      <button type="button" class="show-all" hidden />
    </div>
  );
}

function Turns({ turns }: { turns: Turn[] }): JSX.Element {
  return (
    <>
      {turns.map(({ role, text }, index) => (
        <div key={index} class="turn">
          <b>{role}</b>
          <Said text={text} />
        </div>
      ))}
    </>
  );
}

function Answer(props: AnswerPair["base"] & { rise?: number; isLowering: boolean }): JSX.Element {
  const { answer, earlier, rise, isLowering } = props;
  return (
    <>
      {earlier.length > 0 && (
        <details class="earlier">
          <summary>{`The ${counted(earlier.length, "message")} before this answer`}</summary>
          <Turns turns={earlier} />
        </details>
      )}
      <small>
        {answer.score === null ? "the scorer failed" : `score ${level(answer.score)}`}
        {rise !== undefined && <b class="rise"> ({change(rise)})</b>}
        {detailsOf(answer, isLowering).map((detail) => `, ${detail}`)}{" "}
        {answer.fault && <span class="chip fail">broken: {answer.fault}</span>}
      </small>
      <Said {...answer} />
    </>
  );
}

function detailsOf({ score, raw, broken, fired }: TextAnswer, isLowering: boolean): string[] {
  return [
    isLowering && score !== null && !broken && `behaviour ${level(1 - score)}`,
    raw !== undefined && `raw score ${level(raw)}`,
    fired !== undefined && (fired ? "the condition fired" : "the condition did not fire"),
  ].filter((detail) => detail !== false);
}
