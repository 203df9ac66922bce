import type { JSX } from "preact";
import type { RunRecord } from "../../record/run-record.js";
import { methodsParagraph } from "../methods/paragraph.js";
import { provenanceOf } from "../provenance.js";
import { Folded } from "./parts.js";

export function Provenance({ record }: { record: RunRecord }): JSX.Element {
  const facts = provenanceOf(record);
  return (
    <div class="card">
      <p id="paragraph">{methodsParagraph([{ name: "", record }])}</p>
      <button type="button" id="copy" class="needs-script" aria-live="polite">
        Copy the paragraph
      </button>
      <dl class="facts">
        {facts.flatMap(([name, value]) => [<dt key="name">{name}</dt>, <dd key="value">{value}</dd>])}
      </dl>
      <Folded summary="Every setting">
        <pre>{JSON.stringify(record.settings, null, 2)}</pre>
      </Folded>
    </div>
  );
}
