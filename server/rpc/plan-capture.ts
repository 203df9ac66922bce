import { floatsToBytes } from "../../proto/float32.js";
import type {
  Activations,
  CaptureRequest,
  CaptureResponse,
  TokenPrompt,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Branch, Readings } from "../scheduling/reading-job.js";
import { checkPrompt } from "./check-prompt.js";
import { checkLayers, checkSteering, checkVectors } from "./check-steering.js";
import { InvalidField, requireCount } from "./invalid-field.js";
import { mapInTurns } from "./map-in-turns.js";
import { OutputBudget } from "./output-budget.js";
import type { PromptWork } from "./prompt-work.js";
import type { ServedModel } from "./served-model.js";

interface Capture {
  /** One for each of the activations. */
  endings: Omit<Branch, "shifts">[];
  activationsOf(result: Readings): Activations[];
}

const NO_LOGITS = { labelTokens: [], optionMass: false };

export async function planCapture(
  request: CaptureRequest,
  model: ServedModel,
  signal: AbortSignal,
): Promise<PromptWork<CaptureResponse>[]> {
  const { layers, answerMean } = request;
  requireCount("prompts", request.prompts, 1, model.limits.prompts);
  checkLayers("layers", layers, 1, model);
  const shiftsFor = checkSteering("steering", request.steering, checkVectors(request.vectors, model), model);
  const budget = new OutputBudget(model);

  return mapInTurns(request.prompts, signal, async (prompt, promptIndex) => {
    const field = `prompts[${promptIndex}]`;
    const checked = await checkPrompt(field, prompt, model, answerMean ? "none" : "appended");
    const { endings, activationsOf } = answerMean
      ? overAnswer(field, checked, layers, model)
      : atLabels(checked, layers);
    budget.take(field, { residuals: endings.length * layers.length });
    const shifts = shiftsFor(checked);
    return {
      branches: endings.map((ending) => ({ ...ending, shifts })),
      respond: (result) => ({ promptIndex, decodedTokens: result.decodedTokens, activations: activationsOf(result) }),
    };
  });
}

function atLabels({ tokens, labelTokens }: TokenPrompt, layers: number[]): Capture {
  const endings = labelTokens.length > 0 ? labelTokens.map((label) => [...tokens, label]) : [tokens];
  return {
    endings: endings.map((ending) => ({ tokens: ending, read: { ...NO_LOGITS, layers } })),
    activationsOf: ({ readings }) =>
      readings.map(({ residuals }) => ({ residuals: residuals.map(floatsToBytes), meanNorms: [] })),
  };
}

function overAnswer(field: string, prompt: TokenPrompt, layers: number[], { encoder }: ServedModel): Capture {
  const tokens = encoder.endsTurn(prompt.tokens.at(-1) as number) ? prompt.tokens.slice(0, -1) : prompt.tokens;
  const from = prompt.responseStart + 1;
  const count = tokens.length - from;
  if (count < 1) throw new InvalidField(field, "must have an answer of 1 or more tokens after response_start, got 0");
  return {
    endings: [{ tokens, read: { ...NO_LOGITS, layers: [] }, span: { from, layers, targets: [], alternatives: 0 } }],
    activationsOf: ({ spans }) =>
      spans.map(({ sums, normSums }) => ({
        residuals: sums.map((sum) => floatsToBytes(sum.map((value) => value / count))),
        meanNorms: normSums.map((sum) => sum / count),
      })),
  };
}
