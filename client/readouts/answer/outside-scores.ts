import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { FaithSteerError } from "../../base/errors.js";
import { stamp } from "../../base/format.js";
import { quoted } from "../../base/printable.js";
import { writeWhole } from "../../base/write-whole.js";
import { field, isBlank, isFields } from "../../data/cells.js";
import { foldName } from "../../data/named-columns.js";
import { readRows } from "../../data/read-rows.js";
import type { Score } from "../../evidence/outcomes.js";
import { keyFor } from "../../scoring/log.js";
import type { TextScorer, ToScore } from "./scorers.js";

/** Takes scores from a file. Answers that it lacks are written out, and the run stops until they are scored. */
export function outsideScorer(file: string, waitingFile: string, idle: () => Promise<void>): TextScorer {
  const waiting = new Map<string, ToScore>();
  let [scores, stopped]: [Promise<Map<string, Score>>?, Promise<never>?] = [];
  const stop = async (): Promise<never> => {
    // Whatever else can be written without scores is written first, so that the user has few rounds of scoring.
    await idle();
    // In the order of their ids, so that their places do not tell the condition.
    const lines = [...waiting]
      .sort()
      .map(([id, answer]) => `${JSON.stringify({ ...stamp("answers"), id, ...answer })}\n`);
    await writeWhole(waitingFile, lines.join(""));
    throw new FaithSteerError(
      `${waitingFile} has ${lines.length} answers that need scores. Add each one's "id" and a "score" from 0 to 1 to ${file}, and run this again.`,
    );
  };
  const score: TextScorer["score"] = async (_, answer) => {
    // A letter comes first, so that a spreadsheet leaves the id as text.
    const id = `a${keyFor(...Object.values(answer))}`;
    scores ??= readScores(file);
    const found = (await scores).get(id);
    if (found !== undefined) return found;
    waiting.set(id, answer);
    stopped ??= stop();
    return stopped;
  };
  return { name: `the scores in ${file}`, score };
}

/** A row with an empty score is a failure of the outside scorer. */
async function readScores(file: string): Promise<Map<string, number | null>> {
  const scores = new Map<string, number | null>();
  if (!existsSync(file)) return scores;
  const isHeader = (cells: string[]): boolean => ["id", "score"].every((name) => cells.map(foldName).includes(name));
  for (const entry of (await readRows({ file, path: file, bytes: await readFile(file) }, {}, isHeader)).rows) {
    const [id, given] = ["id", "score"].map((name) =>
      "value" in entry && isFields(entry.value) ? field(entry.value, name) : undefined,
    );
    const score = isBlank(given) ? null : Number(given);
    if (typeof id !== "string" || given === undefined || !(score === null || (score >= 0 && score <= 1))) {
      throw new FaithSteerError(
        `${file}, row ${entry.row}: must have an id and a score from 0 to 1, got ${quoted(given)}`,
      );
    }
    scores.set(id, score);
  }
  return scores;
}
