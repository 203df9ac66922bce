import { SingleBar } from "cli-progress";
import { printable } from "../../client/entry/base.js";
import { GATE_LABELS, GATE_NAMES } from "../../client/entry/report.js";
import type { StudyEvent } from "../../client/entry/study.js";
import type { ModelProgress } from "../../server/models/prepare-model.js";

const LOG_LINE_EVERY_MS = 20_000;
const WORTH_SHOWING_BYTES = 1e6;
const WORTH_SHOWING_PROMPTS = 1000;
// Results come in batches, so the rate means little before then.
const ESTIMATE_AFTER = { share: 0.02, milliseconds: 120_000 };

/** Progress and warnings on stderr: a bar on a terminal, and a line now and then in a log. */
export class Reporter {
  private readonly bar = new SingleBar({
    format: "{bar} {text}",
    barsize: 20,
    clearOnComplete: true,
    linewrap: false,
    barCompleteChar: "█",
    barIncompleteChar: "░",
  });
  private readonly warned = new Set<string>();
  private readonly gates = new Map<string, string[]>();
  private shown: { done: number; total: number; text: string } | undefined;
  private activity = { name: "", startedAt: 0, startedFrom: 0, loggedAt: 0 };

  /** Unless `isVerbose`, what the summary will say is only counted, beside the progress. */
  constructor(private readonly isVerbose: boolean = false) {}

  readonly onModelProgress = ({ activity, done, total }: ModelProgress): void => {
    if (total === 0) this.say(`${activity}.`);
    if (total < WORTH_SHOWING_BYTES) return;
    this.show(activity, done, total, `${activity}, ${Math.round(total / 1e6).toLocaleString("en")} MB`);
  };

  readonly onTokenized = (done: number, total: number): void => {
    if (total >= WORTH_SHOWING_PROMPTS && done < total)
      this.show("tokenising", done, total, `tokenising ${total.toLocaleString("en")} prompts`);
  };

  readonly onEvent = (event: StudyEvent): void => {
    if (event.kind === "progress") this.show("decoding", event.done, event.total, event.phase + this.describeGates());
    else if (event.kind === "more")
      this.say(
        `The decision is still open, so the run measures more: about ${event.tokens.toLocaleString("en")} tokens.`,
      );
    else if (event.kind === "warning") {
      if (!this.warned.has(event.message)) this.say(`Warning: ${event.message}`);
      this.warned.add(event.message);
    } else {
      if (event.kind === "gate")
        this.gates.set(nameOf(event), [...(this.gates.get(nameOf(event)) ?? []), event.outcome]);
      if (this.isVerbose) this.say(`${event.task}, ${event.method}: ${describeFinding(event)}`);
    }
  };

  say(text: string): void {
    this.bar.stop();
    process.stderr.write(`${printable(text)}\n`);
    if (this.shown) this.bar.start(this.shown.total, this.shown.done, this.shown);
  }

  close(): void {
    this.bar.stop();
    this.shown = undefined;
    // The next piece of work has a rate of its own.
    this.activity.name = "";
  }

  private describeGates(): string {
    const counts = [...this.gates].map(
      ([gate, outcomes]) => `${gate}: ${outcomes.filter((one) => one === "fail").length} of ${outcomes.length} fail`,
    );
    return counts.length > 0 ? ` (${counts.join("; ")})` : "";
  }

  private show(name: string, done: number, total: number, label: string): void {
    const now = Date.now();
    if (name !== this.activity.name) this.activity = { name, startedAt: now, startedFrom: done, loggedAt: 0 };
    const { startedAt, startedFrom, loggedAt } = this.activity;
    const hasRate =
      done - startedFrom > (now - startedAt > ESTIMATE_AFTER.milliseconds ? 0 : ESTIMATE_AFTER.share * total);
    const left = hasRate ? `, ${duration(((now - startedAt) * (total - done)) / (done - startedFrom))} left` : "";
    const text = `${Math.floor((100 * done) / Math.max(1, total))}%${left}: ${printable(label)}`;

    if (process.stderr.isTTY) {
      if (!this.shown) this.bar.start(total, done, { text });
      this.shown = { done, total, text };
      this.bar.setTotal(total);
      this.bar.update(done, { text });
    } else if (now - loggedAt >= LOG_LINE_EVERY_MS) {
      this.activity.loggedAt = now;
      this.say(text);
    }
  }
}

function nameOf({ gate, onText }: Extract<StudyEvent, { kind: "gate" }>): string {
  return GATE_NAMES[gate] + (onText ? " on text" : "");
}

function describeFinding(event: Extract<StudyEvent, { kind: "calibrated" | "gate" }>): string {
  if (event.kind === "calibrated")
    return `layer ${event.layer}, α ${event.alpha} (${event.given ? "given" : "calibrated"})`;
  const why = event.reasons.length > 0 ? `: ${event.reasons.join("; ")}` : "";
  return `${nameOf(event)} ${GATE_LABELS[event.gate][event.outcome]}${why}`;
}

function duration(milliseconds: number): string {
  const minutes = Math.round(milliseconds / 60_000);
  if (milliseconds < 90_000) return `${Math.ceil(milliseconds / 1000)} s`;
  return minutes < 90 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
