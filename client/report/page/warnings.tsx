import type { JSX } from "preact";
import type { Verdict } from "../../evidence/result.js";
import { groupFlags } from "../../verdict/group-flags.js";
import { Folded } from "./parts.js";
import { Defined } from "./terms.js";

interface Warning {
  who?: string;
  message: string;
}

function Warnings({ warnings }: { warnings: Warning[] }): JSX.Element | null {
  if (warnings.length === 0) return null;
  return (
    <ul class="warnings">
      {warnings.map(({ who, message }, index) => (
        <li key={index}>
          {who && <b>{who}: </b>}
          <Defined text={message} />
        </li>
      ))}
    </ul>
  );
}

/** The gravest first. Borderline gates are marked above, so their details are folded. */
export function VerdictWarnings({ verdicts }: { verdicts: Verdict[] }): JSX.Element {
  const flags = groupFlags(verdicts).sort((a, b) => Number(Boolean(b.brief)) - Number(Boolean(a.brief)));
  const borderline = flags.filter(({ code }) => code === "borderline");
  const gates = verdicts.flatMap(({ flags }) => flags).filter(({ code }) => code === "borderline").length;
  return (
    <>
      <Warnings warnings={flags.filter((flag) => !borderline.includes(flag))} />
      {borderline.length > 0 && (
        <Folded
          summary={`${gates === 1 ? "1 gate is" : `${gates} gates are`} borderline: how many items would settle it`}
        >
          <Warnings warnings={borderline} />
        </Folded>
      )}
    </>
  );
}

export function RunWarnings({ warnings }: { warnings: string[] }): JSX.Element | null {
  if (warnings.length === 0) return null;
  return (
    <div class="card">
      <h4>Warnings about the data and the model</h4>
      <Warnings warnings={warnings.map((message) => ({ message }))} />
    </div>
  );
}
