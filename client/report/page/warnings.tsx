import type { JSX } from "preact";
import { groupBy } from "../../base/records.js";
import type { Verdict } from "../../evidence/result.js";
import { groupFlags } from "../../verdict/group-flags.js";
import { counted } from "../wording.js";
import { Folded } from "./parts.js";
import { Message } from "./terms.js";

interface Warning {
  who?: string;
  message: string;
}

/** A run stores its warnings as sentences, so their kinds are told by their words. The gravest kind comes first. */
const KINDS: [title: string, words: RegExp][] = [
  ["The verdict may be incomplete", /incomplete|budget|cannot run/i],
  ["Test items overlap with other items", /share a stem|test file has too|left out/],
  ["A vector may learn a cue in place of the behaviour", /Surface cue|skew/],
  ["The vector or the model differs from what was expected", /other weights|precision|two models|positions/],
  ["Some rows were skipped or changed", /malformed|duplicate|padding/],
  ["Some options could not be swapped", /not swapped/],
  ["Other warnings", /(?:)/],
];
const MOST_UNFOLDED = 3;

function Warnings({ warnings }: { warnings: Warning[] }): JSX.Element | null {
  if (warnings.length === 0) return null;
  return (
    <ul class="warnings">
      {warnings.map(({ who, message }, index) => (
        <li key={index}>
          {who && <b>{who}: </b>}
          <Message text={message} />
        </li>
      ))}
    </ul>
  );
}

/** The warnings that undercut a verdict stay in view. The table marks the borderline gates, so their details are folded. */
export function VerdictWarnings({ verdicts }: { verdicts: Verdict[] }): JSX.Element {
  const flags = groupBy(groupFlags(verdicts), ({ code }) => [code]).flat();
  const borderline = flags.filter(({ code }) => code === "borderline");
  const gates = verdicts.flatMap(({ confidence }) => Object.values(confidence)).filter((one) => one.borderline).length;
  const notes = flags.filter(({ brief }) => !brief);
  return (
    <>
      <Warnings warnings={flags.filter((flag) => flag.brief && !borderline.includes(flag))} />
      {notes.map(({ who, message }) => (
        <p key={message} class="note">
          {who && `${who}: `}
          <Message text={message} />
        </p>
      ))}
      {gates > 0 && (
        <Folded summary={`What would settle the ${counted(gates, "borderline gate")}`}>
          <Warnings warnings={borderline} />
        </Folded>
      )}
    </>
  );
}

export function RunWarnings({ warnings }: { warnings: string[] }): JSX.Element | null {
  if (warnings.length === 0) return null;
  const kindOf = (message: string): number => KINDS.findIndex(([, words]) => words.test(message));
  const listOf = (messages: string[]): JSX.Element => <Warnings warnings={messages.map((message) => ({ message }))} />;
  const kinds = groupBy(warnings, (message) => [kindOf(message)]).sort(([a], [b]) => kindOf(a) - kindOf(b));
  return (
    <div class="card" id="run-warnings">
      <h4>{counted(warnings.length, "warning")} about the data and the model</h4>
      {warnings.length <= MOST_UNFOLDED
        ? listOf(warnings)
        : kinds.map((own) => (
            <Folded key={own[0]} summary={`${KINDS[kindOf(own[0])][0]} (${own.length})`}>
              {listOf(own)}
            </Folded>
          ))}
    </div>
  );
}
