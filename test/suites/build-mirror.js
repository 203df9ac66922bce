// Usage: node test/suites/build-mirror.js DATA_FOLDER MIRROR_FOLDER
// Builds a mirror of the paper suite from copies of its data. The Parquet files that the copies lack are rebuilt, with
// the Hub's columns, from RACE's and GLUE's text files, and are declared as substitutes.
import { hash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parquetWriteBuffer } from "hyparquet-writer";

export function parquetOf(records, options = {}) {
  const columnData = Object.keys(records[0]).map((name) => ({ name, data: records.map((record) => record[name]) }));
  // Left to itself the writer stores a list as JSON text, which is not how the Hub does.
  const schema = [{ name: "root", num_children: columnData.length }, ...columnData.flatMap(columnSchema)];
  return Buffer.from(parquetWriteBuffer({ columnData, schema, ...options }));
}

function columnSchema({ name, data: [first] }) {
  const optional = { repetition_type: "OPTIONAL" };
  const text = { ...optional, type: "BYTE_ARRAY", converted_type: "UTF8" };
  if (typeof first === "string") return [{ name, ...text }];
  if (!Array.isArray(first)) return [{ name, ...optional, type: typeof first === "bigint" ? "INT64" : "INT32" }];
  return [
    { name, ...optional, converted_type: "LIST", num_children: 1 },
    { name: "list", repetition_type: "REPEATED", num_children: 1 },
    { name: "element", ...text },
  ];
}

function filesIn(folder, pattern) {
  return readdirSync(folder, { recursive: true })
    .filter((name) => pattern.test(name))
    .sort();
}

function raceRecords(data) {
  const folder = join(data, "capability/race");
  return filesIn(folder, /\.txt$/).flatMap((name) => {
    const { id, article, questions, options, answers } = JSON.parse(readFileSync(join(folder, name), "utf8"));
    return questions.map((question, i) => ({
      example_id: id,
      article,
      answer: answers[i],
      question,
      options: options[i],
    }));
  });
}

function glueRecords(data, folder, toRecord) {
  const lines = readFileSync(join(data, "capability/glue", folder, "dev.tsv"), "utf8").split(/\r?\n/);
  return lines
    .slice(folder === "CoLA" ? 0 : 1)
    .filter(Boolean)
    .map((line, idx) => {
      // Three rows of the QNLI copy have spaces in place of tabs.
      const isDamaged = folder === "QNLI" && line.split("\t").length < 4;
      const { label, ...texts } = toRecord(line.split(isDamaged ? /\t| {2,}/ : "\t"));
      return { ...texts, label: BigInt(label), idx };
    });
}

export function buildMirror(data, mirror) {
  const write = (path, bytes) => {
    mkdirSync(dirname(join(mirror, path)), { recursive: true });
    writeFileSync(join(mirror, path), bytes);
  };
  for (const path of filesIn(data, /^behaviours.(caa|anthropic).*\.jsonl?$|\.parquet$/)) {
    write(path, readFileSync(join(data, path)));
  }
  const glue = (task) => `capability/glue/hf/${task}/validation-00000-of-00001.parquet`;
  const rebuilt = {
    "capability/race/hf/all/test-00000-of-00001.parquet": raceRecords(data),
    [glue("sst2")]: glueRecords(data, "SST-2", ([sentence, label]) => ({ sentence, label })),
    [glue("cola")]: glueRecords(data, "CoLA", ([, label, , sentence]) => ({ sentence, label })),
    [glue("mrpc")]: glueRecords(data, "MRPC", ([label, , , sentence1, sentence2]) => ({ sentence1, sentence2, label })),
    [glue("qnli")]: glueRecords(data, "QNLI", ([, question, sentence, label]) => ({
      question,
      sentence,
      label: ["entailment", "not_entailment"].indexOf(label),
    })),
  };
  const declarations = Object.entries(rebuilt).map(([path, records]) => {
    const bytes = parquetOf(records);
    write(path, bytes);
    return `${hash("sha256", bytes)}  ${path}\n`;
  });
  write("SUBSTITUTES.sha256", declarations.join(""));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  if (process.argv.length !== 4) throw new Error("Give the data folder and the mirror's folder.");
  buildMirror(process.argv[2], process.argv[3]);
}
