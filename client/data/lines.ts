/** The lines that have some text, each with its number. Blank lines take no memory, however many there are. */
export function linesOf(text: string): { row: number; line: string }[] {
  const lines: { row: number; line: string }[] = [];
  let row = 1;
  let counted = 0;
  for (const { 0: line, index } of text.matchAll(/\S[^\n]*/g)) {
    for (; counted < index; counted++) if (text.charCodeAt(counted) === 10) row++;
    counted += line.length;
    lines.push({ row, line: line.trimEnd() });
  }
  return lines;
}
