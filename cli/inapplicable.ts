// A flag that would have no effect is an error, since the user expected one.
import type { Scope } from "../client/entry/study.js";
import { FaithSteerError, type Task } from "../client/index.js";
import type { RunFlags } from "./flags.js";

type Rule = [flags: (keyof RunFlags)[], isIdle: unknown, why: string];

/** It checks only the flags that were typed, since one settings file serves several commands. */
export function requireApplicable(flags: RunFlags, tasks: Task[], until: Scope["until"]): void {
  const { vector, methods, capability } = flags;
  const lacks = (name?: string): boolean => flags.stressors?.includes(`${name}`) === false;
  const [hasText, hasQuiz] = [tasks.some(({ text }) => text), tasks.some(({ data, test }) => data ?? test)];
  const extractsNothing = !flags["method-folder"] && (methods ? `${methods}` === "none" : vector);
  // An instruction is also distil's lesson, and with no other source it is the task itself.
  const isTaught = methods?.includes("distil") || !(flags.data ?? flags.test ?? flags.trait ?? flags.suite ?? vector);
  const forText = "is for free text. With multiple-choice data, give --questions too.";
  const forQuiz = "is for multiple-choice items, and this run has only text.";
  const rules: Rule[] = [
    [
      ["trait", "rule", "length", "ask", "judge", "scores", "max-tokens", "temperature", "system", "when"],
      !hasText,
      forText,
    ],
    [["checks"], !hasText && flags.checks !== "none", forText],
    [["balance", "diagnostics", "diagnostic-stressor"], !hasQuiz, forQuiz],
    [["answer-base", "glue-task"], !hasQuiz && capability === undefined, forQuiz],
    [["when", "checks"], until !== "evaluate", "is for a verdict. Give it to run or evaluate."],
    [
      ["layer", "alpha", "positions", "operation", "everywhere", "keep-norm", "combine", "pool", "when"],
      extractsNothing && !vector,
      "is for vectors, and this run has none.",
    ],
    [
      ["scale", "balance", "seeds", "layer-search"],
      extractsNothing,
      "is for vectors that the run extracts. Give --methods too.",
    ],
    [
      ["layer", "layer-search", "balance"],
      `${methods}` === "distil" && !vector,
      "distil edits every block, and uses no pairs.",
    ],
    [["layer-search"], flags.layer !== undefined, "no layer is searched for, since --layer gives it."],
    [["pool"], typeof flags.alpha === "number", "no α is calibrated, since --alpha gives it."],
    [["tensor", "row"], !vector, "is for a --vector file."],
    [["ask"], flags.rule ?? flags.length ?? flags.scores, "is a judge's question, and this run has no judge."],
    [["judge-model"], !flags.judge?.includes("://"), "is for a --judge that is a URL."],
    [["versus-model"], !flags.versus?.includes("://"), "is for a --versus that is a URL."],
    [["capability-size"], capability === "none", "no capability items are scored, since --capability is none."],
    [["translations"], lacks("language"), "is for the language stressor, which --stressors leaves out."],
    [
      ["translator"],
      lacks("language") && flags.translator !== "none",
      "is for the language stressor, which --stressors leaves out.",
    ],
    [["diagnostic-stressor"], lacks(flags["diagnostic-stressor"]), "names a stressor that --stressors leaves out."],
    [
      ["instruction"],
      flags.controls === "none" && !isTaught,
      "is for the prompting control, which --controls none skips.",
    ],
    [
      ["instruction"],
      flags.reduce && !isTaught,
      "asks for the behaviour, so it is no control for lowering it. Give --system-prompt.",
    ],
    [["token-file", "tls", "tls-ca", "tls-cert", "allow-cleartext-token"], !flags.server, "is for a --server."],
  ];
  for (const [names, isIdle, why] of rules) {
    const name = names.find((one) => flags.typed?.includes(one) && flags[one] !== false);
    if (isIdle && name) throw new FaithSteerError(`--${name}: ${why}`);
  }
}
