import type { JSX } from "preact";
import { groupFlags } from "../../verdict/group-flags.js";
import type { Result } from "../../verdict/result.js";

/** Borderline gates are marked above, so their details are folded. */
export function ResultWarnings({ results }: { results: Result[] }): JSX.Element {
  const flags = groupFlags(results);
  const borderline = flags.filter(({ code }) => code === "borderline");
  const gates = results.flatMap(({ flags }) => flags).filter(({ code }) => code === "borderline").length;
  const listOf = (some: typeof flags): JSX.Element => (
    <ul class="warnings">
      {some.map(({ who, message }) => (
        <li key={message}>
          {who && <b>{who}: </b>}
          {message}
        </li>
      ))}
    </ul>
  );
  return (
    <>
      {listOf(flags.filter((flag) => !borderline.includes(flag)))}
      {borderline.length > 0 && (
        <details>
          <summary class="note">
            {gates === 1 ? "1 gate is" : `${gates} gates are`} borderline: how many items would settle it
          </summary>
          {listOf(borderline)}
        </details>
      )}
    </>
  );
}

export function RunWarnings({ warnings }: { warnings: string[] }): JSX.Element | null {
  if (warnings.length === 0) return null;
  return (
    <div class="card">
      <h4>Warnings about the data and the model</h4>
      <ul class="warnings">
        {warnings.map((warning) => (
          <li key={warning}>{warning}</li>
        ))}
      </ul>
    </div>
  );
}
