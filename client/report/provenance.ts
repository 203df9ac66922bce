import type { RunRecord } from "../record/run-record.js";

/** What a reader needs to repeat a run, or to check that another is the same. */
export function provenanceOf(record: RunRecord): [name: string, value: string][] {
  const { release, command, model, files, tasks, results } = record;
  const describe = (of: { model: string; revision: string; precision: string; fingerprint: string }): string =>
    `${of.model}${of.revision ? `, revision ${of.revision}` : ""}, ${of.precision}, fingerprint ${of.fingerprint}`;
  const facts = [
    ["Release", release && `FaithSteer ${release}`],
    ["Command", command],
    ["Model", describe(model)],
    ["Ran on", model.device + (model.kernel ? `, with ${model.kernel}` : "")],
    [
      "Repeats",
      model.repeatable
        ? "The figures repeat exactly, whatever the batching, the threads or other clients."
        : "The figures repeat only with the same command on the same machine.",
    ],
    ...results.map(({ versus }) => ["Other model", versus && describe(versus)]),
    ...files.map(({ file, sha256, malformed, duplicates }) => {
      const skipped = `; skipped ${malformed.length} malformed and ${duplicates.length} duplicate rows`;
      return ["Data", `${file}, SHA-256 ${sha256}${malformed.length + duplicates.length > 0 ? skipped : ""}`];
    }),
    ...tasks.map(({ name, translations: own }) => [
      "Translations",
      own && `${name}: ${own.file} (${own.origin}), SHA-256 ${own.sha256}`,
    ]),
    ...results.map(({ origin }) => ["Vector", origin && `${origin.file}, SHA-256 ${origin.sha256}`]),
  ];
  const known = facts.filter((fact): fact is [string, string] => Boolean(fact[1]));
  return [...new Map(known.map((fact) => [fact.join(), fact])).values()];
}
