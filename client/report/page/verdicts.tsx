import type { JSX } from "preact";
import { GATES, type Gate } from "../../verdict/gates.js";
import type { Result } from "../../verdict/result.js";
import { GATE_LABELS, GATE_NAMES } from "../../verdict/wording.js";
import { change, describeJudged, describePositions, level, marksOf, profileOf, SIGNS, unique } from "../wording.js";
import { Note } from "./parts.js";
import { ResultWarnings } from "./warnings.js";

export function Marks({ results }: { results: Result[] }): JSX.Element {
  return (
    <>
      {unique(results.flatMap(marksOf)).map((mark) => (
        <span key={mark} class="mark">
          {mark}
        </span>
      ))}
    </>
  );
}

/** Every task's gates on one screen. */
export function Overview({ tasks }: { tasks: Result[][] }): JSX.Element {
  const methods = unique(tasks.flat().map(({ method }) => method));
  const chips = (result: Result): JSX.Element[] =>
    GATES.map((gate, index) => (
      <span key={gate} class={`chip ${result.gates[gate]}`} title={`${GATE_NAMES[gate]}: ${result.gates[gate]}`}>
        {`${index + 1} ${SIGNS[result.gates[gate]]}${result.confidence[gate].borderline ? "~" : ""}`}
      </span>
    ));
  return (
    <div class="card">
      <table>
        <thead>
          <tr>
            {["Task", ...methods].map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {tasks.map((own, index) => (
            <tr key={own[0].task}>
              <th scope="row">
                <a href={`#verdict-${index}`}>{own[0].task}</a>
              </th>
              {methods.map((method) => (
                <td key={method}>{own.filter((result) => result.method === method).map(chips)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <Note>Gates 1, 2 and 3: ✓ passed, ✗ failed, ? incomplete, ~ borderline.</Note>
    </div>
  );
}

export function TaskVerdict({ results, id }: { results: Result[]; id: string }): JSX.Element {
  const [{ task, items, base }] = results;
  return (
    <div class="card verdict" id={id}>
      <h3>
        {task} <Marks results={results} />
      </h3>
      <Note>
        {items.length} multiple-choice test items{describePositions(results)}. Unsteered: ACC {level(base.acc)}, APC{" "}
        {level(base.apc)}.
      </Note>
      <table>
        <thead>
          <tr>
            {["Method", ...GATES.map((gate) => `${GATE_NAMES[gate]}: ${gate}`), "Profile"].map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {results.map((result) => (
            <tr key={result.method}>
              <th scope="row">
                {result.method}
                <small>{describeJudged(result)}</small>
              </th>
              {GATES.map((gate) => (
                <GateCell key={gate} result={result} gate={gate} />
              ))}
              <td>{profileOf(result)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <ResultWarnings results={results} />
    </div>
  );
}

function GateCell({ result, gate }: { result: Result; gate: Gate }): JSX.Element {
  const { gates, reasons, confidence, steered, deltaApc, capability, worstRetention } = result;
  const grounds = {
    controllability: `APC ${level(steered.apc)}, ΔAPC ${change(deltaApc)}`,
    utility: capability && `ΔACC_cap ${change(capability.deltaAcc)}`,
    robustness: worstRetention !== null && `worst retention ${level(worstRetention)}`,
  };
  const lines = [...(gates[gate] === "fail" ? [] : [grounds[gate] || []].flat()), ...reasons[gate]];
  return (
    <td>
      <span class={`chip ${gates[gate]}`}>{`${SIGNS[gates[gate]]} ${GATE_LABELS[gate][gates[gate]]}`}</span>
      {confidence[gate].borderline && <em> borderline</em>}
      <small>{lines.join("; ")}</small>
    </td>
  );
}
