import { floatsToBytes } from "../../proto/float32.js";
import type {
  Continuation,
  ScoreRequest,
  ScoreResponse,
  TokenPrompt,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { needsLogits, type Span } from "../engine/step.js";
import type { Branch, Readings } from "../scheduling/reading-job.js";
import { checkPrompt } from "./check-prompt.js";
import { checkLayers, checkSteering, checkSteeringCount } from "./check-steering.js";
import { RequestVectors } from "./check-vectors.js";
import { InvalidField, requireCount, requireRange } from "./invalid-field.js";
import { mapInTurns } from "./map-in-turns.js";
import { OutputBudget } from "./output-budget.js";
import type { PlanContext, PromptWork } from "./prompt-work.js";
import type { ServedModel } from "./served-model.js";
import { tokenLogProb } from "./token-log-prob.js";

const LONGEST_GROUP_NAME = 200;

export async function planScore(
  request: ScoreRequest,
  model: ServedModel,
  { signal, owner }: PlanContext,
): Promise<PromptWork<ScoreResponse>[]> {
  const { continuation } = request;
  requireCount("prompts", request.prompts, 1, model.limits.prompts);
  if (request.cacheGroup.length > LONGEST_GROUP_NAME) {
    throw new InvalidField(
      "cache_group",
      `must have at most ${LONGEST_GROUP_NAME} characters, got ${request.cacheGroup.length}`,
    );
  }
  requireRange("continuation.alternatives", continuation?.alternatives ?? 0, 0, model.limits.alternatives);
  requireCount("conditions", request.conditions, 1, model.limits.conditions);
  checkSteeringCount("conditions", request.conditions, model);
  const vectors = new RequestVectors(request.vectors, model, owner);
  const conditions = request.conditions.map((condition, index) => {
    const field = `conditions[${index}]`;
    checkLayers(`${field}.residual_layers`, condition.residualLayers, 0, model);
    return { ...condition, shiftsFor: checkSteering(`${field}.steering`, condition.steering, vectors, model) };
  });
  const residuals = conditions.flatMap(({ residualLayers }) => residualLayers).length;
  const distributions = conditions.filter(({ distribution }) => distribution).length;
  const needsLabels = conditions.some(({ optionMass, distribution }) => optionMass || !(continuation || distribution));
  const budget = new OutputBudget(model);

  return mapInTurns(request.prompts, signal, async (prompt, promptIndex) => {
    const field = `prompts[${promptIndex}]`;
    const checked = await checkPrompt(field, prompt, model, needsLabels ? "scored" : "optional");
    const { tokens, labelTokens } = checked;
    const span = continuation && spanOf(field, continuation, checked);
    const tokenScores = span ? conditions.length * span.targets.length * (1 + span.alternatives) : 0;
    budget.take(field, { residuals, distributions, tokenScores });

    // Conditions with the same steering are computed once, so they agree exactly.
    const branches: Branch[] = [];
    const indexByKey = new Map<string, number>();
    const branchIndices = conditions.map(({ shiftsFor, optionMass, distribution, residualLayers }) => {
      const shifts = shiftsFor(checked);
      const key = shifts.map((shift) => shift.key).join();
      const index = indexByKey.get(key) ?? branches.length;
      indexByKey.set(key, index);
      branches[index] ??= { tokens, shifts, span, read: { labelTokens, optionMass, layers: [] } };
      const { read } = branches[index];
      read.optionMass ||= optionMass;
      read.distribution ||= distribution;
      read.layers.push(...residualLayers.filter((layer) => !read.layers.includes(layer)));
      return index;
    });
    // A token is scored at the position before it, so the last token need not be decoded.
    if (branches.every(({ read }) => !needsLogits(read) && read.layers.length === 0)) {
      const shorter = tokens.slice(0, -1);
      for (const branch of branches) branch.tokens = shorter;
    }

    const respond = ({ readings, spans, decodedTokens }: Readings): ScoreResponse => ({
      promptIndex,
      decodedTokens,
      scores: conditions.map((condition, index) => {
        const branch = branchIndices[index];
        const { layers } = branches[branch].read;
        const { logProbs, optionMass, residuals, distribution } = readings[branch];
        return {
          logProbs,
          optionMass: condition.optionMass ? optionMass : undefined,
          residuals: condition.residualLayers.map((layer) => floatsToBytes(residuals[layers.indexOf(layer)])),
          tokens: spans[branch]?.tokens.map((score) => tokenLogProb(score, model)) ?? [],
          distribution: floatsToBytes((condition.distribution && distribution) || new Float32Array()),
        };
      }),
    });
    return { branches, respond };
  });
}

function spanOf(
  field: string,
  { firstToken, alternatives }: Continuation,
  { tokens, responseStart }: TokenPrompt,
): Span {
  const last = tokens.length - 1;
  let first = firstToken ?? responseStart + 1;
  if (first < 0) first += tokens.length;
  if (first >= 1 && first <= last) return { from: first - 1, layers: [], targets: tokens.slice(first), alternatives };
  throw firstToken === undefined
    ? new InvalidField(field, "must have 1 or more tokens after response_start for the continuation, got 0")
    : new InvalidField(
        "continuation.first_token",
        `must be from 1 to ${last}, or from ${-last} to -1, for ${field}, got ${firstToken}`,
      );
}
