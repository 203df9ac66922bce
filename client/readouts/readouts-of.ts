import { FaithSteerError, SettingError } from "../base/errors.js";
import type { Settings } from "../settings/settings.js";
import { starterChecks } from "../suites/starter.js";
import type { CheckedTasks, Task } from "../suites/suite.js";
import { answerReadout } from "./answer/answer-readout.js";
import { choiceReadout } from "./choice/choice-readout.js";
import type { Readout } from "./readout.js";

/** A quiz's readout if the task has multiple-choice items, and then that of text if it has questions or a trait. */
export function readoutsOf(task: Task, settings: Settings): Readout[] {
  if (!task.text) return [choiceReadout(task, settings)];
  if (!task.data && !task.test) return [answerReadout(task, settings)];
  if (task.text.questions) return [choiceReadout(task, settings), answerReadout(task, settings)];
  throw new FaithSteerError(`${task.name}: a text verdict on multiple-choice data needs --questions`);
}

/** Refuses the options that need every task to have written answers, or to have nothing else. */
export function requireText(tasks: Task[], { when, outsider }: { when?: unknown; outsider?: unknown }): void {
  if (when !== undefined && tasks.some(({ text }) => !text))
    throw new SettingError("when", "is for free text. With multiple-choice data, give --questions too.");
  if (outsider && tasks.some(({ data, test }) => data ?? test))
    throw new SettingError("versus", "an endpoint can only write answers, so it is no row of a multiple-choice task");
}

/** The built-in checked tasks, if Gate 2 of any of these tasks uses them. */
export async function checksFor(tasks: Task[]): Promise<CheckedTasks | undefined> {
  return tasks.some(({ text }) => text) ? starterChecks() : undefined;
}
