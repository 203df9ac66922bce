import { Flags } from "@oclif/core";
import { printable, requireKnown } from "../client/entry/base.js";
import { GATE_NAMES, GATES, type Gate, type Result } from "../client/entry/report.js";
import { splitList } from "./flag-values.js";

// 1 is an error, and 2 a mistake in the flags.
const UNMET_EXIT_CODE = 3;
const NAMES = ["gate1", "gate2", "gate3", "text1", "text2", "text3"];

export const requireFlag = Flags.custom<string[]>({
  summary: `Exit with ${UNMET_EXIT_CODE} unless every result passes these gates.`,
  helpValue: NAMES.join(),
  async parse(text) {
    const names = splitList(text.toLowerCase());
    requireKnown("--require", names, NAMES);
    return names;
  },
})();

/** Says which results fall short, and sets the exit code. */
export function enforceGates(required: string[] = [], results: Result[]): void {
  for (const result of results) {
    for (const name of required) {
      const [gate, isText] = [GATES[NAMES.indexOf(name) % GATES.length], name.startsWith("text")];
      const why = shortfall(isText ? result.text?.gates : result.gates, result, gate);
      if (!why) continue;
      process.stderr.write(
        printable(
          `Required, but ${result.task}, ${result.method}: ${isText ? "text " : ""}${GATE_NAMES[gate]} ${why}.\n`,
        ),
      );
      process.exitCode = UNMET_EXIT_CODE;
    }
  }
}

function shortfall(gates: Result["gates"] | undefined, { capability }: Result, gate: Gate): string | undefined {
  if (!gates) return "was not measured";
  if (gates[gate] !== "pass") return gates[gate] === "fail" ? "failed" : "is incomplete";
  const isDemonstration = gate === "utility" && capability?.benchmarks.some(({ demonstration }) => demonstration);
  return isDemonstration ? "rests on the starter set, which is a demonstration" : undefined;
}
