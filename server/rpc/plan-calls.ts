import { floatsToBytes } from "../../proto/float32.js";
import type {
  CaptureRequest,
  CaptureResponse,
  ScoreRequest,
  ScoreResponse,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Branch, Readings } from "../scheduling/reading-job.js";
import { checkPrompt } from "./check-prompt.js";
import { checkLayers, checkSteering, checkVectors } from "./check-steering.js";
import { InvalidField, requireCount } from "./invalid-field.js";
import { mapInTurns } from "./map-in-turns.js";
import type { ServedModel } from "./served-model.js";

const LONGEST_GROUP_NAME = 200;

/** One checked prompt of a request: what to decode, and how to word the answer. */
export interface PromptWork<Response> {
  branches: Branch[];
  respond(result: Readings): Response;
}

export async function planScore(
  request: ScoreRequest,
  model: ServedModel,
  signal: AbortSignal,
): Promise<PromptWork<ScoreResponse>[]> {
  requireCount("prompts", request.prompts, 1, model.limits.prompts);
  if (request.cacheGroup.length > LONGEST_GROUP_NAME) {
    throw new InvalidField(
      "cache_group",
      `must have at most ${LONGEST_GROUP_NAME} characters, got ${request.cacheGroup.length}`,
    );
  }
  requireCount("conditions", request.conditions, 1, model.limits.conditions);
  const steerings = request.conditions.reduce((total, { steering }) => total + steering.length, 0);
  requireCount("conditions[].steering", { length: steerings }, 0, model.limits.steerings);
  const vectors = checkVectors(request.vectors, model);
  const conditions = request.conditions.map((condition, index) => {
    const field = `conditions[${index}]`;
    checkLayers(`${field}.residual_layers`, condition.residualLayers, 0, model);
    return { ...condition, shiftsFor: checkSteering(`${field}.steering`, condition.steering, vectors, model) };
  });
  const residuals = conditions.flatMap(({ residualLayers }) => residualLayers).length;
  requireResidualsFit(
    request.prompts.map(() => residuals),
    model,
  );

  return mapInTurns(request.prompts, signal, (prompt, promptIndex) => {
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
    const respond = ({ readings, decodedTokens }: Readings): ScoreResponse => ({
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

export async function planCapture(
  request: CaptureRequest,
  model: ServedModel,
  signal: AbortSignal,
): Promise<PromptWork<CaptureResponse>[]> {
  requireCount("prompts", request.prompts, 1, model.limits.prompts);
  checkLayers("layers", request.layers, 1, model);
  const shiftsFor = checkSteering("steering", request.steering, checkVectors(request.vectors, model), model);
  const read = { labelTokens: [], optionMass: false, layers: request.layers };
  const labelCounts = request.prompts.map(
    ({ text, tokenized }) => text?.labels.length || tokenized?.labelTokens.length || 1,
  );
  requireResidualsFit(
    labelCounts.map((labels) => labels * read.layers.length),
    model,
  );

  return mapInTurns(request.prompts, signal, (prompt, promptIndex) => {
    const checked = checkPrompt(`prompts[${promptIndex}]`, prompt, model, "appended");
    const { tokens, labelTokens } = checked;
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

/** `counts` has the residuals that each prompt asks for. */
function requireResidualsFit(counts: number[], { width, limits }: ServedModel): void {
  const requireAtMost = (field: string, count: number, bytes: number): void => {
    const most = Math.floor(bytes / (4 * width));
    if (count > most) throw new InvalidField(field, `must ask for at most ${most} residuals, got ${count}`);
  };
  // Half of a message, to leave room for the scores and the framing.
  for (const [index, count] of counts.entries()) requireAtMost(`prompts[${index}]`, count, limits.messageBytes / 2);
  requireAtMost(
    "prompts",
    counts.reduce((a, b) => a + b),
    limits.outputBytes,
  );
}
