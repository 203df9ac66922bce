import type { TokenLogProb } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { TokenScore } from "../engine/step.js";
import type { ServedModel } from "./served-model.js";

export function tokenLogProb({ token, logProb, alternatives }: TokenScore, model: ServedModel): TokenLogProb {
  return {
    token,
    text: model.tokenText(token),
    logProb,
    alternatives: alternatives.map((one) => tokenLogProb(one, model)),
  };
}
