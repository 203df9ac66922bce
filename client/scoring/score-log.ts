import { AppendOnlyFile } from "../base/append-only.js";
import { FaithSteerError } from "../base/errors.js";
import { parseStamped, stamp } from "../base/format.js";
import { sum } from "../base/numbers.js";
import { printable, quoted } from "../base/printable.js";

export interface LoggedScore {
  logProbs: number[];
  optionMass?: number;
}

/** A prompt's text is logged with its first scores. `scores` is keyed by steering. */
interface Entry {
  prompt: string;
  text?: string;
  labels?: string[];
  scores: Record<string, LoggedScore>;
}

const NEWLINE = 10;

/** Every score that a run folder has seen, as JSON Lines, keyed by prompt (with the model) and by steering. */
export class ScoreLog {
  private readonly file: AppendOnlyFile;
  private readonly scores = new Map<string, Map<string, LoggedScore>>();

  constructor(path: string) {
    this.file = new AppendOnlyFile(path);
    if (this.file.size === 0) this.write(stamp("scores"));
    const bytes = this.file.read(0, this.file.size);
    let start = bytes.indexOf(NEWLINE) + 1;
    parseStamped(path, "scores", bytes.toString("utf8", 0, start));
    for (let line = 2, end = bytes.indexOf(NEWLINE, start); end >= 0; line++, end = bytes.indexOf(NEWLINE, start)) {
      try {
        this.remember(checked(JSON.parse(bytes.toString("utf8", start, end))));
      } catch (error) {
        this.close();
        throw new FaithSteerError(
          `${path}, line ${line}: damaged (${printable((error as Error).message)}). Delete that line, and its scores are computed again.`,
        );
      }
      start = end + 1;
    }
    this.file.keep(start);
  }

  get(prompt: string, steering: string): LoggedScore | undefined {
    return this.scores.get(prompt)?.get(steering);
  }

  add({ text, labels, ...entry }: Required<Entry>): void {
    this.write(this.scores.has(entry.prompt) ? entry : { text, labels, ...entry });
    this.remember(entry);
  }

  close(): void {
    this.file.close();
  }

  private write(value: object): void {
    this.file.append(Buffer.from(`${JSON.stringify(value)}\n`));
  }

  // The first score stands. A later pass for its option mass may round differently, and must not change a result.
  private remember({ prompt, scores }: Entry): void {
    const known = this.scores.get(prompt) ?? new Map<string, LoggedScore>();
    this.scores.set(prompt, known);
    for (const [steering, score] of Object.entries(scores)) {
      const first = known.get(steering) ?? score;
      known.set(steering, { logProbs: first.logProbs, optionMass: first.optionMass ?? score.optionMass });
    }
  }
}

function checked(entry: Entry): Entry {
  for (const { logProbs, optionMass = 0 } of Object.values(entry.scores)) {
    const isWhole =
      Array.isArray(logProbs) &&
      logProbs.length === (entry.labels ?? logProbs).length &&
      logProbs.every(Number.isFinite) &&
      Math.abs(sum(logProbs.map(Math.exp)) - 1) < 1e-4;
    if (!isWhole)
      throw new Error(`logProbs must be the logs of probabilities that add up to 1, got ${quoted(logProbs)}`);
    if (!(Number.isFinite(optionMass) && optionMass >= 0 && optionMass <= 1.001)) {
      throw new Error(`optionMass must be from 0 to 1, got ${quoted(optionMass)}`);
    }
  }
  return entry;
}
