// A flag that would have no effect is an error, since the user expected one.

import { FaithSteerError } from "../client/entry/base.js";
import type { DesignOptions } from "../client/entry/study.js";
import type { RunFlags } from "./flags.js";

type Rule = [flags: (keyof RunFlags)[], why: string | false];

/** It checks only the flags that were typed, since one settings file serves several commands. */
export function requireApplicable(flags: RunFlags, { tasks }: Pick<DesignOptions, "tasks">): void {
  const lacks = (name: string): boolean => flags.stressors !== undefined && !flags.stressors.includes(name);
  const hasNoMethod =
    flags["method-folder"] === undefined &&
    (flags.methods ? `${flags.methods}` === "none" : flags.vector !== undefined);
  const isTaught =
    flags.methods?.includes("distil") || !(flags.data ?? flags.test ?? flags.trait ?? flags.suite ?? flags.vector);
  const rules: Rule[] = [
    [
      ["trait", "rule", "length", "ask", "judge", "scores", "max-tokens", "temperature", "system", "when"],
      !tasks.some(({ text }) => text) && "is for free text. With multiple-choice data, give --questions too.",
    ],
    [
      ["balance", "diagnostics", "diagnostic-stressor", "answer-base", "glue-task"].filter(
        (name) => flags.capability === undefined || !["answer-base", "glue-task"].includes(name),
      ) as Rule[0],
      !tasks.some(({ data, test }) => data ?? test) && "is for multiple-choice items, and this run has only text.",
    ],
    [
      ["scale", "balance", "seeds", "layer-search"],
      hasNoMethod && "is for vectors that the run extracts. Give --methods too.",
    ],
    [["layer-search"], flags.layer !== undefined && "no layer is searched for, since --layer gives it."],
    [["pool"], typeof flags.alpha === "number" && "no α is calibrated, since --alpha gives it."],
    [
      ["checks"],
      flags.checks !== "none" &&
        !tasks.some(({ text }) => text) &&
        "is for free text. With multiple-choice data, give --questions too.",
    ],
    [["tensor", "row"], !flags.vector && "is for a --vector file."],
    [
      ["ask"],
      (flags.rule ?? flags.length ?? flags.scores) !== undefined && "is a judge's question, and this run has no judge.",
    ],
    [["judge-model"], !flags.judge?.includes("://") && "is for a --judge that is a URL."],
    [["capability-size"], flags.capability === "none" && "no capability items are scored, since --capability is none."],
    [["translations"], lacks("language") && "is for the language stressor, which --stressors leaves out."],
    [
      ["diagnostic-stressor"],
      lacks(`${flags["diagnostic-stressor"]}`) && "names a stressor that --stressors leaves out.",
    ],
    [
      ["instruction"],
      flags.controls === "none" && !isTaught && "is for the prompting control, which --controls none skips.",
    ],
    [["versus-model"], !flags.versus?.includes("://") && "is for a --versus that is a URL."],
    [
      ["layer", "layer-search", "balance"],
      `${flags.methods}` === "distil" && !flags.vector && "distil edits every block, and uses no pairs.",
    ],
    [
      ["instruction"],
      flags.reduce === true &&
        !isTaught &&
        "asks for the behaviour, so it is no control for lowering it. Give --system-prompt.",
    ],
    [["token-file", "tls", "tls-ca", "tls-cert", "allow-cleartext-token"], !flags.server && "is for a --server."],
  ];
  for (const [names, why] of rules) {
    const idle = names.find((name) => flags.typed?.includes(name) && flags[name] !== false);
    if (why && idle) throw new FaithSteerError(`--${idle}: ${why}`);
  }
}
