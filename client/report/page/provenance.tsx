import type { JSX } from "preact";
import type { RunRecord } from "../../record/run-record.js";
import { methodsParagraph } from "../methods-text.js";

/** What a reader needs to describe the run, or to check that another is the same. */
export function Provenance({ record }: { record: RunRecord }): JSX.Element {
  const { model, files, tasks, settings } = record;
  const facts = [
    ["Model", [model.model, model.revision && `revision ${model.revision}`].filter(Boolean).join(", ")],
    ["Fingerprint", model.fingerprint],
    ["Ran on", model.device],
    ...files.map(({ file, sha256, malformed, duplicates }) => [
      file,
      `SHA-256 ${sha256}; skipped ${malformed.length} malformed and ${duplicates.length} duplicate rows`,
    ]),
    ...tasks.flatMap(({ name, translations: own }) =>
      own ? [[`Translations of ${name}`, `${own.file} (${own.origin}), SHA-256 ${own.sha256}`]] : [],
    ),
    ["Settings", JSON.stringify(settings)],
  ];
  return (
    <div class="card">
      <p>{methodsParagraph(record)}</p>
      <dl>{facts.flatMap(([name, value]) => [<dt key="name">{name}</dt>, <dd key="value">{value}</dd>])}</dl>
    </div>
  );
}
