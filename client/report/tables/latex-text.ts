import { printable } from "../../base/printable.js";

const COMMANDS: Record<string, string> = {
  "\\": "\\textbackslash{}",
  "~": "$\\sim$",
  "^": "\\textasciicircum{}",
  "<": "\\textless{}",
  ">": "\\textgreater{}",
  "|": "\\textbar{}",
  "`": "\\textasciigrave{}",
  '"': "\\texttt{\\char34}",
  // At the start of a row, these would be read as arguments of the \\ before it.
  "[": "{[}",
  "]": "{]}",
  "*": "{*}",
  // pdfLaTeX lacks the symbols of our own wording.
  α: "$\\alpha$",
  Δ: "$\\Delta$",
  "−": "$-$",
  "≥": "$\\geq$",
  "≤": "$\\leq$",
  "·": "$\\cdot$",
  "‖": "$\\|$",
  "→": "$\\to$",
  "✓": "$\\surd$",
  "✗": "$\\times$",
  "†": "\\dag{}",
  "–": "--",
  "…": "\\dots{}",
  "“": "{``}",
  "”": "{''}",
};

/** Under pdfLaTeX, a character that has no definition would stop the run, so it is shown by its code. */
export const CHARACTER_COMMAND = String.raw`\providecommand\faithsteerchar[2]{\ifdefined\Umathchar#1\else\ifcsname u8:\detokenize{#1}\endcsname#1\else[U+#2]\fi\fi}`;

export function escapeLatex(text: string): string {
  return printable(text.replace(/\s+/g, " ")).replace(/-(?=-)|[^a-zA-Z0-9 -]/gu, (character) => {
    if (character === "-") return "-{}";
    if (Object.hasOwn(COMMANDS, character)) return COMMANDS[character];
    const code = character.codePointAt(0) as number;
    if (code > 0x7f)
      return `\\protect\\faithsteerchar{${character}}{${code.toString(16).toUpperCase().padStart(4, "0")}}`;
    return "#$%&_{}".includes(character) ? `\\${character}` : character;
  });
}

/** Running text, in which a path or a hash may break across lines. */
export function latexProse(text: string): string {
  const breakable = (word: string): string =>
    (word.match(/[^/_-]{1,16}[/_-]?|[/_-]/gu) as string[]).map(escapeLatex).join("\\allowbreak{}");
  return text
    .split(/\s+/)
    .map((word) => (word.length > 24 ? breakable(word) : escapeLatex(word)))
    .join(" ");
}
