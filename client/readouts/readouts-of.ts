import { FaithSteerError } from "../base/errors.js";
import type { Settings } from "../settings/settings.js";
import type { Task } from "../suites/suite.js";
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
