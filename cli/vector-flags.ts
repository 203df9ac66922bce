import { Flags } from "@oclif/core";
import { inGroup } from "./flag-values.js";

const vectorHelp = { summary: "A vector file that FaithSteer wrote. May be repeated.", helpValue: "FILE" };

/** For the commands that work on given vectors only. */
export const requiredVectorFlags = inGroup("STEERING", {
  vector: Flags.string({ ...vectorHelp, multiple: true, required: true }),
});

/** For `run`, which extracts its vectors unless it is given some. */
export const vectorFlags = inGroup("STEERING", {
  vector: Flags.string({
    ...vectorHelp,
    multiple: true,
    exclusive: ["methods", "layer", "layer-search", "scale", "balance", "seeds"],
  }),
});
