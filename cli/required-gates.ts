import { Flags } from "@oclif/core";
import { printable, requireKnown } from "../client/entry/base.js";
import type { Gate, Result, Verdict } from "../client/entry/report.js";
import { doubtsOf, GATE_NAMES, NAMED_GATES, titleOf, verdictsOf } from "../client/entry/report.js";
import { splitList } from "./flag-values.js";

// An error exits with 1, and a mistake in the flags with 2.
const UNMET_EXIT_CODE = 3;
const NAMES = NAMED_GATES.map(({ name }) => name);

export const requireFlag = Flags.custom<string[]>({
  summary: `Exit with ${UNMET_EXIT_CODE} unless these gates clearly pass, as in caa:text1.`,
  description: `The gates are ${NAMES.join(", ")}. Without a row's name, every row must pass.`,
  helpValue: "[ROW:]GATE[,…]",
  async parse(text) {
    const names = splitList(text.toLowerCase());
    requireKnown(
      "--require",
      names.map((name) => partsOfName(name).gate),
      NAMES,
    );
    return names;
  },
})();

function partsOfName(name: string): { row?: string; gate: string } {
  const colon = name.lastIndexOf(":");
  return { row: colon < 0 ? undefined : name.slice(0, colon), gate: name.slice(colon + 1) };
}

/** Says what keeps each required gate from a clear pass, and sets the exit code. */
export function enforceGates(required: string[] = [], results: Result[]): void {
  const unmet = required.flatMap((name) => {
    const { row, gate: gateName } = partsOfName(name);
    requireKnown("--require", [gateName], NAMES);
    const { gate, readout } = NAMED_GATES[NAMES.indexOf(gateName)];
    const rows = results.filter(({ method, isControl }) =>
      row === undefined ? !isControl : method.toLowerCase() === row,
    );
    if (results.length === 0) return `${name}: nothing was measured.`;
    if (rows.length === 0)
      return `${name}: the rows are ${[...new Set(results.map(({ method }) => method))].join(", ")}.`;
    return rows.flatMap((result) => {
      const why = shortfall(
        verdictsOf([result]).find((verdict) => verdict.readout === readout),
        gate,
      );
      return why ? `${titleOf({ ...result, readout })}, ${result.method}: ${GATE_NAMES[gate]} ${why}` : [];
    });
  });
  for (const line of unmet) failRequirement(line);
}

export function failRequirement(why: string): void {
  process.stderr.write(`${printable(`Required, but ${why}`)}\n`);
  process.exitCode = UNMET_EXIT_CODE;
}

function shortfall(verdict: Verdict | undefined, gate: Gate): string | undefined {
  if (!verdict) return "was not measured.";
  const because = verdict.reasons[gate].length > 0 ? `: ${verdict.reasons[gate].join("; ")}.` : ".";
  if (verdict.gates[gate] !== "pass") return (verdict.gates[gate] === "fail" ? "failed" : "is incomplete") + because;
  const doubts = doubtsOf(verdict, gate).map(({ message }) => message);
  return doubts.length > 0 ? `does not clearly pass. ${doubts.join(" ")}` : undefined;
}
