// To lower a behaviour, the answer that does not match it is the target.
import { FaithSteerError } from "../base/errors.js";
import { type Item, nameItem } from "../data/item.js";
import type { DesignedTask } from "./design.js";

export function lessItem(item: Item): Item {
  if (item.contrast !== undefined) return { ...item, target: item.contrast, contrast: item.target };
  throw new FaithSteerError(
    `${nameItem(item)}: with more than two options, lowering the behaviour needs the non-matching answer`,
  );
}

/** What results call the task. */
export function judgedName({ task, reduce }: { task: string; reduce?: boolean }): string {
  return reduce ? `less ${task}` : task;
}

/** The same test items. The task's instruction asks for the behaviour, so it is no control here. */
export function lessTask(task: DesignedTask): DesignedTask {
  const splits = { ...task.splits, test: task.splits.test.map(lessItem) };
  return { ...task, name: judgedName({ task: task.name, reduce: true }), splits, instruction: undefined };
}
