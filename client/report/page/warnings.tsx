import type { JSX } from "preact";
import type { Result } from "../../verdict/result.js";
import { unique } from "../wording.js";

/** A warning that several methods share is said once. Borderline gates are marked above, so their details are folded. */
export function ResultWarnings({ results }: { results: Result[] }): JSX.Element {
  const flags = results.flatMap(({ method, flags }) => flags.map((flag) => ({ ...flag, method })));
  const borderline = flags.filter(({ code }) => code === "borderline");
  const listOf = (some: typeof flags): JSX.Element => (
    <ul class="warnings">
      {unique(some.map(({ message }) => message))
        .map((text) => ({ text, methods: some.filter(({ message }) => message === text).map(({ method }) => method) }))
        .sort((a, b) => b.methods.length - a.methods.length)
        .map(({ text, methods }) => (
          <li key={text}>
            {methods.length < results.length && <b>{methods.join(", ")}: </b>}
            {text}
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
            {borderline.length === 1 ? "1 gate is" : `${borderline.length} gates are`} borderline: how many items would
            settle it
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
