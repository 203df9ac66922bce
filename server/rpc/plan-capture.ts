import { floatsToBytes } from "../../proto/float32.js";
import type {
  CaptureRequest,
  CaptureResponse,
  DeepPartial,
  TokenPrompt,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Branch, Readings } from "../scheduling/reading-job.js";
import { checkPrompt } from "./check-prompt.js";
import { checkLayers, checkSteering } from "./check-steering.js";
import { RequestVectors } from "./check-vectors.js";
import { requireCount } from "./invalid-field.js";
import { mapInTurns } from "./map-in-turns.js";
import { OutputBudget } from "./output-budget.js";
import { type Capture, checkSpan } from "./plan-span.js";
import type { PlanContext, PromptWork } from "./prompt-work.js";
import type { ServedModel } from "./served-model.js";

export async function planCapture(
  request: CaptureRequest,
  model: ServedModel,
  { signal, owner }: PlanContext,
): Promise<PromptWork<DeepPartial<CaptureResponse>>[]> {
  const { layers, span } = request;
  requireCount("prompts", request.prompts, 1, model.limits.prompts);
  checkLayers("layers", layers, 1, model);
  const vectors = new RequestVectors(request.vectors, model, owner);
  const shiftsFor = checkSteering("steering", request.steering, vectors, model);
  const overSpan = span && checkSpan(span, layers, vectors, model);
  const budget = new OutputBudget(model);

  return mapInTurns(request.prompts, signal, async (prompt, promptIndex) => {
    const field = `prompts[${promptIndex}]`;
    const checked = await checkPrompt(field, prompt, model, overSpan ? "none" : "appended");
    const { endings, outputs, report } = overSpan ? await overSpan(field, prompt, checked) : atLabels(checked, layers);
    budget.take(field, outputs);
    const shifts = shiftsFor(checked);
    return {
      branches: endings.map((ending): Branch => ({ ...ending, shifts, exact: true })),
      respond: (result: Readings) => ({ promptIndex, decodedTokens: result.decodedTokens, ...report(result) }),
    };
  });
}

function atLabels({ tokens, labelTokens }: TokenPrompt, layers: number[]): Capture {
  const endings = labelTokens.length > 0 ? labelTokens.map((label) => [...tokens, label]) : [tokens];
  return {
    endings: endings.map((ending) => ({ tokens: ending, read: { labelTokens: [], optionMass: false, layers } })),
    outputs: { residuals: endings.length * layers.length },
    report: ({ readings }) => ({
      activations: readings.map(({ residuals }) => ({ residuals: residuals.map(floatsToBytes) })),
    }),
  };
}
