import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { writeTables } from "../../client/report/join/write-tables.js";
import { IS_LONG } from "../support/long.js";
import { scratchFolder } from "../support/scratch.js";
import { findProgram } from "./find-program.js";
import { fullRecord } from "./full-record.js";
import { measured, recordOf, saveRun } from "./records.js";

const PAPER = String.raw`\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}
\begin{document}\input{tables}Our paper goes on.\end{document}`;

describe.runIf(IS_LONG)("pdfLaTeX", () => {
  const scratch = scratchFolder();
  beforeAll(async () => {
    const awkward = { task: '[1]* "é" 😀 \\end{document} ~^_#$%&{}`<>|', operation: "cap", layers: [1, 2] };
    const prompt = { alpha: null, layer: null, systemPrompt: "Be kind, and never “rude”… ".repeat(5) };
    const runs = {
      full: fullRecord().record,
      odd_one: recordOf([measured("[x] & y", 0.3, awkward), measured("system-prompt", 0.1, prompt)]),
    };
    const folders = Object.entries(runs).map(([name, record]) => saveRun(scratch.path(name), record));
    await writeTables(folders, scratch.path());
    scratch.write("paper.tex", PAPER);
  });

  test.for(["tables", "paper"])("compiles %s.tex, with nothing off the page", (name, { skip }) => {
    skip(!findProgram("pdflatex") || !findProgram("pdftotext"), "install texlive-latex-recommended and poppler-utils");
    const options = { cwd: scratch.path(), encoding: "utf8" } as const;
    // The second pass resolves the references.
    for (const _ of [1, 2]) {
      const { status, stdout } = spawnSync("pdflatex", ["-interaction=nonstopmode", "-halt-on-error", name], options);
      expect(status, stdout.slice(-1500)).toBe(0);
    }
    const log = readFileSync(scratch.path(`${name}.log`), "utf8");
    expect(log.match(/^.*(Overfull|Float too large|undefined|multiply|Missing character).*$/gm)).toBeNull();
    const printed = execFileSync("pdftotext", ["-raw", `${name}.pdf`, "-"], options).replace(/\s/g, "");
    for (const text of [
      "Table1:Verdicts",
      "favourstheletterA",
      `SHA-256${"0123456789abcdef".repeat(4)}`,
      "[U+1F600]",
    ]) {
      expect(printed).toContain(text);
    }
    expect(printed.includes("Ourpapergoeson")).toBe(name === "paper");
  });
});
