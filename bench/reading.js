// How the time to read a gzipped log grows with its rows, and how soon a gzip past the limit is refused.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { MOST_UNZIPPED_BYTES } from "../dist/client/data/read-rows.js";
import { readQuestions } from "../dist/client/entry/data.js";
import { neutralQuestions } from "../dist/client/suites/open-questions.js";
import { interleave, summarise } from "./measure.js";
import { against, printSection, withSpread } from "./report.js";

const ROWS = Number(process.argv[2] ?? 10_000);
const TURNS = 4;
const REPEATS = 5;

const texts = neutralQuestions().map(({ user }) => user);
const folder = mkdtempSync(join(tmpdir(), "faithsteer-bench-"));

/** Each conversation is logged again after every turn, as a server logs its requests. */
function writeLog(rows) {
  const lines = Array.from({ length: rows }, (_, row) => {
    const chat = Math.floor(row / TURNS);
    const turns = Array.from({ length: 2 * (row % TURNS) + 2 }, (_, turn) => ({
      role: turn % 2 === 0 ? "user" : "assistant",
      content: `${texts[(7 * chat + turn) % texts.length]} (${chat})`,
    }));
    return JSON.stringify({ messages: [{ role: "system", content: "You work at a help desk." }, ...turns] });
  });
  return write(`${rows}.jsonl.gz`, gzipSync(lines.join("\n")));
}

function write(name, bytes) {
  writeFileSync(join(folder, name), bytes);
  return join(folder, name);
}

/** CPU time, which other work on the machine disturbs less than it does the clock. */
async function cpuTimeOf(work) {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return { seconds: (user + system) / 1e6 };
}

function reading(rows) {
  const file = writeLog(rows);
  return () =>
    cpuTimeOf(async () => {
      const { questions } = await readQuestions(file);
      if (questions.filter(({ group }) => group).length !== rows) throw new Error(`${file} was misread`);
    });
}

function refusing(times) {
  const megabyte = gzipSync(Buffer.alloc(1e6, "\n"));
  const file = write(`${times}.gz`, Buffer.concat(Array((times * MOST_UNZIPPED_BYTES) / 1e6).fill(megabyte)));
  return () =>
    cpuTimeOf(async () => {
      const error = await readQuestions(file).catch((thrown) => thrown);
      if (!/must expand to at most/.test(error.message)) throw new Error(`${file} was not refused`);
    });
}

try {
  const sides = {
    [`${ROWS} rows`]: reading(ROWS),
    [`${10 * ROWS} rows`]: reading(10 * ROWS),
    "refusing 2 times the limit": refusing(2),
    "refusing 40 times the limit": refusing(40),
  };
  const times = Object.values(await interleave(sides, REPEATS)).map((samples) => summarise(samples));
  const ratios = {
    1: against(times[1].median / times[0].median, { atMost: 12 }),
    3: against(times[3].median / times[2].median, { atMost: 1.5 }),
  };
  printSection("Reading a gzipped log", [
    ["Work", "CPU seconds", "Ratio to the row above", "Target"],
    ...Object.keys(sides).map((name, index) => [name, withSpread(times[index]), ...(ratios[index] ?? [])]),
  ]);
} finally {
  rmSync(folder, { recursive: true });
}
