import type { JSX } from "preact";
import type { TextAnswer } from "../../readouts/text/grade.js";
import { GATES } from "../../verdict/gates.js";
import type { Result } from "../../verdict/result.js";
import type { Answers, TextVerdict } from "../../verdict/text-verdict.js";
import { GATE_LABELS, GATE_NAMES } from "../../verdict/wording.js";
import { textCharts } from "../charts/curves.js";
import type { Looks } from "../charts/draw.js";
import { cellText } from "../tables/table.js";
import { textCells, textNotes } from "../tables/text-table.js";
import { describeJudged, level, SIGNS } from "../wording.js";
import { Charts, Note } from "./parts.js";

/** One text verdict, and every answer beside its unsteered one. */
export function Written({ result, looks }: { result: Result; looks: Looks }): JSX.Element {
  const text = result.text as TextVerdict;
  const lists: [string, Answers, Answers][] = [
    ["clean", text.base, text.steered],
    ...Object.entries(text.stress).flatMap(([name, { base, draws }]) =>
      draws.map((draw): [string, Answers, Answers] => [name, base, draw]),
    ),
    ...(text.prompted ? [["prompting, with no vector", text.base, text.prompted] as [string, Answers, Answers]] : []),
  ];
  const charts = textCharts(result, looks);
  return (
    <div class="card written" data-answers>
      <h3>
        {result.task}, {result.method} <small>{describeJudged(result)}</small>
      </h3>
      {GATES.map((gate) => (
        <p key={gate}>
          <span
            class={`chip ${text.gates[gate]}`}
          >{`${GATE_NAMES[gate]} ${SIGNS[text.gates[gate]]} ${GATE_LABELS[gate][text.gates[gate]]}`}</span>
          <small>{[...(text.borderline[gate] ? ["borderline"] : []), ...text.reasons[gate]].join("; ")}</small>
        </p>
      ))}
      <dl>
        {textCells(text).flatMap(([name, cell]) =>
          cell ? [<dt key="name">{name}</dt>, <dd key="value">{cellText(cell)}</dd>] : [],
        )}
      </dl>
      {textNotes(result).map((note) => (
        <Note key={note}>{note}</Note>
      ))}
      {charts.length > 0 && <Charts charts={charts} of={result.task} />}
      <div class="controls needs-script">
        <label>
          Search <input type="search" />
        </label>
        <label>
          Order
          <select>
            <option value="0">as asked</option>
            <option value="1">largest gain</option>
            <option value="-1">largest loss</option>
          </select>
        </label>
      </div>
      <table>
        <thead>
          <tr>
            {["Question", "Unsteered", result.method].map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {lists.flatMap(([name, base, steered]) =>
            steered.answers.map((answer, index) => (
              <tr key={`${name} ${index}`} data-change={(answer.score ?? 0) - (base.answers[index].score ?? 0)}>
                <td>
                  {answer.question} <small>{name}</small>
                </td>
                <AnswerCell answer={base.answers[index]} />
                <AnswerCell answer={answer} />
              </tr>
            )),
          )}
        </tbody>
      </table>
    </div>
  );
}

function AnswerCell({ answer: { text, score, fault, isCut } }: { answer: TextAnswer }): JSX.Element {
  return (
    <td>
      {text.trim() + (isCut ? "…" : "")}
      <small>
        {fault ? (
          <span class="chip fail">broken: {fault}</span>
        ) : score === null ? (
          "the scorer failed"
        ) : (
          `score ${level(score)}`
        )}
      </small>
    </td>
  );
}
