import wrapAnsi from "wrap-ansi";
import { printable } from "../../base/printable.js";
import { chunks } from "../../base/records.js";
import type { OpenQuestion } from "../../data/text/text-data.js";
import type { Written } from "../../scoring/readings.js";
import { table } from "./table.js";

export interface Answer extends Pick<Written, "text" | "finish"> {
  /** For a conditional vector: whether it acted. If not, this is the unsteered answer. */
  fired?: boolean;
}

export interface Comparison extends OpenQuestion {
  unsteered: Answer;
  /** One for each α. */
  steered: Answer[];
}

const NARROWEST_COLUMN = 28;
const FRAME = 3;

/** The answers side by side, in as many tables as the terminal's width needs. */
export function describeAnswers({ question, unsteered, steered }: Comparison, alphas: number[]): string {
  const page = (process.stdout.columns || 120) - 1;
  const columns = [unsteered, ...steered].map(({ text, finish, fired }, index) => ({
    head: index === 0 ? "Unsteered" : `α = ${alphas[index - 1]}`,
    text:
      fired === false
        ? "[The condition did not fire, so the answer is the unsteered one.]"
        : printable(text.trim()) + (finish === "length" ? " [cut at --max-tokens]" : ""),
  }));
  const across = Math.min(columns.length, Math.max(1, Math.floor(page / (NARROWEST_COLUMN + FRAME))));
  const width = Math.floor(page / across) - FRAME;
  const tables = chunks(columns, across).map((some) =>
    table(
      some.map(({ head }) => head),
      [some.map(({ text }) => wrapAnsi(text.replaceAll("\t", "  "), width, { hard: true, trim: false }))],
    ),
  );
  return [`\n${printable(question)}`, ...tables].join("\n");
}
