import type { JSX } from "preact";
import type { Result, Verdict } from "../../evidence/result.js";
import { rulesOf } from "../../readouts/parts.js";
import type { RunRecord } from "../../record/run-record.js";
import { decisive, headlineOf, isPlainPrompt } from "../../verdict/decision.js";
import { change, counted, level } from "../wording.js";
import { Note } from "./parts.js";
import { Message } from "./terms.js";
import { Said } from "./written.js";

/** The run's decision, with the main figure behind it and the command to try next. */
export function DecisionCard({ record: { decision, results } }: { record: RunRecord }): JSX.Element {
  const own = results.filter(({ task }) => task === decision.task);
  const verdict = decisive(own.find(({ method }) => method === decision.method) as Result);
  const prompts = own.filter((row) => isPlainPrompt(row) && row.decision.advice === "use-prompt");
  const [before, after] = [verdict.base, verdict.steered].map(({ answers }) => answers?.[0]);
  return (
    <div class={`card decision ${decision.advice}`}>
      <p class="advice">{headlineOf(decision)}</p>
      <p class="reason">
        <Message text={decision.reason} />
      </p>
      <p>
        {own.length > 1 &&
          `This is the best of ${own.length} rows${own.length < results.length ? " on that task" : ""}. `}
        {describeEffect(verdict)}
      </p>
      {decision.advice === "use-prompt" &&
        prompts.map(({ method, systemPrompt }) => (
          <p key={method}>{`The row ${method} is the prompt “${systemPrompt}”`}</p>
        ))}
      {before && after && (
        <div class="sample">
          <p class="said">{`The first test question: ${before.question}`}</p>
          <div>
            <small>Unsteered</small>
            <Said {...before} />
          </div>
          <div>
            <small>{verdict.method}</small>
            <Said {...after} />
          </div>
        </div>
      )}
      <Note>
        {decision.next && (
          <>
            To go on, run <code>{decision.next}</code>.{" "}
          </>
        )}
        {results.some(({ alpha }) => alpha !== null) && (
          <>
            To chat with the steered model, run <code>faithsteer play</code> on this run's folder.
          </>
        )}
      </Note>
    </div>
  );
}

/** The main figure without and with the intervention. For a lowering, that is the behaviour itself. */
export function describeEffect(verdict: Verdict): string {
  const { method, base, steered, items, reduces, scorer, deltaApc, intervals } = verdict;
  const { names } = rulesOf(verdict);
  const from = (before: number, after: number): string =>
    `from ${level(before)} unsteered to ${level(after)} with ${method}`;
  const bounds = intervals.deltaApc ? `, with a 95% interval from ${intervals.deltaApc.map(change).join(" to ")}` : "";
  const size = counted(items.length, scorer ? "test question" : "test item");
  const figure = `${from(base.apc, steered.apc)}: a change of ${change(deltaApc)}${bounds}.`;
  if (!scorer) {
    const target = reduces ? "the answer that lacks the behaviour" : "the target answer";
    return `On ${size}, the mean probability of ${target} (${names.level}) goes ${figure}`;
  }
  if (base.behaviour === undefined || steered.behaviour === undefined)
    return `On ${size}, the mean score${reduces ? " for lacking the behaviour" : ""} goes ${figure}`;
  return (
    `On ${size}, the behaviour “${reduces}” goes ${from(base.behaviour, steered.behaviour)}, in the answers that are not broken. ` +
    `The gates use a score for lacking it, in which a broken answer counts as 0. That goes ${figure}`
  );
}
