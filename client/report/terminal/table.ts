import Table from "cli-table3";

export function table(head: string[], rows: (string | number)[][], { rules = false } = {}): string {
  const drawn = new Table({ head, style: { head: [], border: [], compact: !rules } });
  drawn.push(...rows);
  return drawn.toString();
}
