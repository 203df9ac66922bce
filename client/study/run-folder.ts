import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { lockFolder } from "../base/lock-folder.js";
import { requireNotInput } from "../base/paths.js";
import { type Files, finishPublishing, publish } from "../base/publish.js";
import { PROMPTS_FILE } from "../record/prompt-file.js";
import { RESULTS_FILE } from "../record/run-record.js";
import { Log } from "../scoring/log.js";
import { ResidualStore } from "../scoring/residual-store.js";

export const SETTINGS_FILE = "settings.json";
export const REPORT_FILE = "report.html";
export const CONFIG_FILE = "config.yaml";
export const CONFIG_HEADING = "# Written by FaithSteer";
const [SCORES_FILE, RESIDUALS_FILE] = ["scores.jsonl", "residuals.bin"];

export const WAITING_FILE = "to-score.jsonl";
const RECORDS = [RESULTS_FILE, REPORT_FILE, PROMPTS_FILE, SETTINGS_FILE];

/** A locked run folder. Its logs only grow, and its other files change together or not at all. */
export class RunFolder {
  private readonly lock: { close(): void };
  private opened?: Log;

  constructor(
    readonly path: string,
    inputs: string[],
    private readonly warn: (message: string) => void,
  ) {
    const own = [...RECORDS, SCORES_FILE, RESIDUALS_FILE].map((name) => join(path, name));
    requireNotInput("--out", own, inputs);
    this.lock = lockFolder(path);
    finishPublishing(path, RESULTS_FILE);
  }

  get log(): Log {
    this.opened ??= new Log(
      join(this.path, SCORES_FILE),
      new ResidualStore(join(this.path, RESIDUALS_FILE), this.warn),
    );
    return this.opened;
  }

  has(name: string): boolean {
    return existsSync(join(this.path, name));
  }

  /** Whatever described the earlier command goes, unless it is `kept`. Its vectors stay, for later steps. */
  publish(files: Files, kept?: string): void {
    const isOurs =
      this.has(CONFIG_FILE) && readFileSync(join(this.path, CONFIG_FILE), "utf8").startsWith(CONFIG_HEADING);
    const outdated = [...RECORDS, ...(isOurs && kept !== CONFIG_FILE ? [CONFIG_FILE] : [])];
    if (this.has(RESULTS_FILE) && !files.has(RESULTS_FILE)) {
      this.warn(`${this.path}: its verdict was for other vectors or settings, and is removed. Its scores are kept.`);
    }
    publish(this.path, RESULTS_FILE, files, outdated);
  }

  close(): void {
    this.opened?.close();
    this.lock.close();
  }
}
