// Results are Markdown on stdout. Progress goes to stderr.

export function say(text) {
  console.error(`… ${text}`);
}

/** Three significant digits, or all of a whole part that is longer. */
export function figure(value) {
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en", digits);
}

export function withSpread({ median, least, most }) {
  return least === most ? figure(median) : `${figure(median)} (${figure(least)} to ${figure(most)})`;
}

/** Two cells: the value, and its target with whether it is met. */
export function against(value, { atLeast, atMost }) {
  if (atLeast === undefined && atMost === undefined) return [figure(value), ""];
  const [bound, isMet] = atMost === undefined ? [`≥ ${atLeast}`, value >= atLeast] : [`≤ ${atMost}`, value <= atMost];
  return [figure(value), `${bound}: ${isMet ? "met" : "**missed**"}`];
}

export function printSection(title, [header, ...rows], ...notes) {
  const line = (cells) => `| ${header.map((_, index) => cells[index] ?? "").join(" | ")} |`;
  const table = [line(header), line(header.map(() => "---")), ...rows.map(line)].join("\n");
  console.log(`${[`### ${title}`, table, ...notes].join("\n\n")}\n`);
}
