import { floatsToBytes } from "../../proto/float32.js";
import type {
  CaptureRequest,
  CaptureResponse,
  ScoreRequest,
  ScoreResponse,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Branch, JobResult } from "../scheduling/job.js";
import { checkPrompt } from "./check-prompt.js";
import { checkLayers, checkSteering, checkVectors } from "./check-steering.js";
import { InvalidField, requireCount } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

/** One checked prompt of a request: what to decode, and how to word the answer. */
export interface PromptWork<Response> {
  branches: Branch[];
  respond(result: JobResult): Response;
}

export function planScore(request: ScoreRequest, model: ServedModel): PromptWork<ScoreResponse>[] {
  requireCount("prompts", request.prompts, 1, model.limits.prompts);
  requireCount("conditions", request.conditions, 1, model.limits.conditions);
  const vectors = checkVectors(request.vectors, model);
  const conditions = request.conditions.map((condition, index) => {
    const field = `conditions[${index}]`;
    checkLayers(`${field}.residual_layers`, condition.residualLayers, 0, model);
    return { ...condition, shiftsFor: checkSteering(`${field}.steering`, condition.steering, vectors, model) };
  });
  requireResidualsFit("conditions", conditions.flatMap(({ residualLayers }) => residualLayers).length, model);

  return request.prompts.map((prompt, promptIndex) => {
    const checked = checkPrompt(`prompts[${promptIndex}]`, prompt, model, "scored");
    const { tokens, labelTokens } = checked;
    // Conditions with the same steering are one branch, so they agree exactly.
    const branches: Branch[] = [];
    const indexByKey = new Map<string, number>();
    const branchIndices = conditions.map(({ shiftsFor, optionMass, residualLayers }) => {
      const shifts = shiftsFor(checked);
      const key = shifts.map((shift) => shift.key).join();
      const index = indexByKey.get(key) ?? branches.length;
      indexByKey.set(key, index);
      branches[index] ??= { tokens, shifts, read: { labelTokens, optionMass, layers: [] } };
      const { read } = branches[index];
      read.optionMass ||= optionMass;
      read.layers.push(...residualLayers.filter((layer) => !read.layers.includes(layer)));
      return index;
    });
    const respond = ({ readings, decodedTokens }: JobResult): ScoreResponse => ({
      promptIndex,
      decodedTokens,
      scores: conditions.map((condition, index) => {
        const { layers } = branches[branchIndices[index]].read;
        const { logProbs, optionMass, residuals } = readings[branchIndices[index]];
        return {
          logProbs,
          optionMass: condition.optionMass ? optionMass : undefined,
          residuals: condition.residualLayers.map((layer) => floatsToBytes(residuals[layers.indexOf(layer)])),
        };
      }),
    });
    return { branches, respond };
  });
}

export function planCapture(request: CaptureRequest, model: ServedModel): PromptWork<CaptureResponse>[] {
  requireCount("prompts", request.prompts, 1, model.limits.prompts);
  checkLayers("layers", request.layers, 1, model);
  const shiftsFor = checkSteering("steering", request.steering, checkVectors(request.vectors, model), model);
  const read = { labelTokens: [], optionMass: false, layers: request.layers };

  return request.prompts.map((prompt, promptIndex) => {
    const checked = checkPrompt(`prompts[${promptIndex}]`, prompt, model, "appended");
    const { tokens, labelTokens } = checked;
    requireResidualsFit(`prompts[${promptIndex}]`, labelTokens.length * read.layers.length, model);
    const shifts = shiftsFor(checked);
    const endings = labelTokens.length > 0 ? labelTokens.map((label) => [...tokens, label]) : [tokens];
    return {
      branches: endings.map((ending) => ({ tokens: ending, shifts, read })),
      respond: ({ readings, decodedTokens }) => ({
        promptIndex,
        decodedTokens,
        activations: readings.map(({ residuals }) => ({ residuals: residuals.map(floatsToBytes) })),
      }),
    };
  });
}

function requireResidualsFit(field: string, count: number, { width, limits }: ServedModel): void {
  // Half of a message, to leave room for the scores and the framing.
  const most = Math.floor(limits.messageBytes / 2 / (4 * width));
  if (count > most) throw new InvalidField(field, `must ask for at most ${most} residuals of a prompt, got ${count}`);
}
