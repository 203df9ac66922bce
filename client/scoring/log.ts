import { hash } from "node:crypto";
import { closeSync, openSync, writeSync } from "node:fs";
import { AppendOnlyFile } from "../base/append-only.js";
import { FaithSteerError } from "../base/errors.js";
import { parseStamped, stamp } from "../base/format.js";
import { sum } from "../base/numbers.js";
import { printable, quoted } from "../base/printable.js";
import type { ResidualStore } from "./residual-store.js";

/** One line: what was read of one prompt. The prompt's text is logged with its first values. */
interface Line {
  prompt: string;
  text?: string;
  labels?: string[];
  values: Record<string, unknown>;
}

const NEWLINE = 10;

/**
 * Everything that a run folder has read from a model, by prompt and by name. The first value under a name stands,
 * so that a later pass that rounds differently cannot change a result. Residuals go to a binary file of their own.
 */
export class Log {
  private readonly file: AppendOnlyFile;
  private readonly prompts = new Map<string, Map<string, unknown>>();

  constructor(
    path: string,
    private readonly residuals: ResidualStore,
  ) {
    this.file = new AppendOnlyFile(path);
    if (this.file.size === 0) this.write(stamp("scores"));
    const bytes = this.file.read(0, this.file.size);
    let start = bytes.indexOf(NEWLINE) + 1;
    if (parseStamped(path, "scores", bytes.toString("utf8", 0, start)).version === 1) restamp(path, start);
    for (let line = 2, end = bytes.indexOf(NEWLINE, start); end >= 0; line++, end = bytes.indexOf(NEWLINE, start)) {
      try {
        this.remember(parseLine(bytes.toString("utf8", start, end)));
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

  has(prompt: string, name: string): boolean {
    return this.prompts.get(prompt)?.has(name) || this.residuals.has(`${prompt} ${name}`);
  }

  get<T>(prompt: string, name: string): T {
    return (this.prompts.get(prompt)?.get(name) ?? this.residuals.get(`${prompt} ${name}`)) as T;
  }

  /** A value is JSON, or the bytes of a residual. */
  add({ key, text, labels }: { key: string; text?: string; labels?: string[] }, found: [string, unknown][]): void {
    this.residuals.add(
      found.flatMap(([name, bytes]) => (bytes instanceof Uint8Array ? { key: `${key} ${name}`, bytes } : [])),
    );
    const values = Object.fromEntries(found.filter(([, value]) => !(value instanceof Uint8Array)));
    if (Object.keys(values).length === 0) return;
    const line = { ...(!this.prompts.has(key) && { text, labels }), prompt: key, values };
    this.write({ ...line, checksum: keyFor(key, values) });
    this.remember(line);
  }

  close(): void {
    this.file.close();
    this.residuals.close();
  }

  private write(value: object): void {
    this.file.append(Buffer.from(`${JSON.stringify(value)}\n`));
  }

  private remember({ prompt, values }: Line): void {
    const known = this.prompts.get(prompt) ?? new Map<string, unknown>();
    this.prompts.set(prompt, known);
    for (const [name, value] of Object.entries(values)) if (!known.has(name)) known.set(name, value);
  }
}

export function keyFor(...parts: unknown[]): string {
  return hash("sha256", JSON.stringify(parts), "base64url").slice(0, 22);
}

function parseLine(json: string): Line {
  const line = JSON.parse(json);
  if (line.scores) return fromVersion1(line);
  if (line.checksum !== keyFor(line.prompt, line.values)) throw new Error("it does not match its checksum");
  return line;
}

/** Version 1 logged only the labels' scores, by steering, and had no checksums. */
function fromVersion1(line: Line & { scores: Record<string, { logProbs: number[]; optionMass?: number }> }): Line {
  const values: Line["values"] = {};
  for (const [steering, { logProbs, optionMass }] of Object.entries(line.scores)) {
    const isWhole = logProbs.length === (line.labels ?? logProbs).length && logProbs.every(Number.isFinite);
    if (!(isWhole && Math.abs(sum(logProbs.map(Math.exp)) - 1) < 1e-4))
      throw new Error(`logProbs must be the logs of probabilities that add up to 1, got ${quoted(logProbs)}`);
    values[`${steering} labels`] = logProbs;
    if (optionMass === undefined) continue;
    if (!(Number.isFinite(optionMass) && optionMass >= 0 && optionMass <= 1.001))
      throw new Error(`optionMass must be from 0 to 1, got ${quoted(optionMass)}`);
    values[`${steering} mass`] = optionMass;
  }
  return { prompt: line.prompt, values };
}

/** Lines of the current version are about to follow the old ones, so the first line must say so. */
function restamp(path: string, length: number): void {
  const descriptor = openSync(path, "r+");
  writeSync(descriptor, `${JSON.stringify(stamp("scores")).padEnd(length - 1)}\n`, 0);
  closeSync(descriptor);
}
