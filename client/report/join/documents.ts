import { chunks } from "../../base/records.js";
import { latexTable } from "../tables/latex.js";
import { CHARACTER_COMMAND, latexProse } from "../tables/latex-text.js";
import { escapeMarkdown, markdownTable } from "../tables/markdown.js";
import type { Table } from "../tables/table.js";

export interface Listing {
  title: string;
  lines: string[];
}

/** What tables.md and tables.tex both hold, so that neither can lack a part. */
export interface Document {
  /** How the runs are not comparable. */
  differences: string[];
  methods: string;
  main: Table;
  appendix: { listings: Listing[]; tables: Table[] };
}

export function markdownDocument({ differences, methods, main, appendix }: Document): string {
  const listing = ({ title, lines }: Listing): string =>
    `## ${escapeMarkdown(title)}\n\n${lines.map((line) => `- ${escapeMarkdown(line)}`).join("\n")}`;
  const parts = [
    "# FaithSteer results",
    ...(differences.length > 0 ? [listing({ title: "Not like for like", lines: differences })] : []),
    markdownTable(main),
    "## Methods",
    escapeMarkdown(methods),
    "# Appendix",
    ...appendix.tables.map(markdownTable),
    ...appendix.listings.map(listing),
  ];
  return `${parts.join("\n\n")}\n`;
}

// \@nodocument is \relax once a document has begun.
const LATEX_START = String.raw`% Compile this file alone, or input it after \usepackage{booktabs,graphicx}.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\faithsteerend{}
\else
  \documentclass{article}
  \usepackage[margin=1in]{geometry}
  \usepackage{booktabs,graphicx}
  \def\faithsteerend{\end{document}}
  \begin{document}
\fi
${CHARACTER_COMMAND}`;

/** LaTeX can keep only so many floats waiting. */
const TABLES_BETWEEN_BREAKS = 6;

export function latexDocument({ differences, methods, main, appendix }: Document): string {
  const listing = ({ title, lines }: Listing): string =>
    [
      `\\subsubsection*{\\raggedright ${latexProse(title)}}`,
      "\\begin{itemize}\\footnotesize\\raggedright\\setlength\\itemsep{0pt}",
      ...lines.map((line) => `\\item ${latexProse(line)}`),
      "\\end{itemize}",
    ].join("\n");
  const parts = [
    LATEX_START,
    `\\begin{sloppypar}\n\\paragraph{Methods.}\n${latexProse([methods, ...differences].join(" "))}\n\\end{sloppypar}`,
    latexTable(main),
    "% The appendix starts here.\n\\clearpage\n\\section*{Appendix: FaithSteer results in full}",
    ...chunks(appendix.tables.map(latexTable), TABLES_BETWEEN_BREAKS).map(
      (some) => `${some.join("\n\n")}\n\\clearpage`,
    ),
    ...appendix.listings.map(listing),
    "\\faithsteerend",
  ];
  return `${parts.join("\n\n")}\n`;
}
