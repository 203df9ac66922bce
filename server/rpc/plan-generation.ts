import {
  FinishReason,
  type GenerateRequest,
  type GenerateResponse,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Generation, Written } from "../scheduling/generation-job.js";
import { TextStream } from "../text/text-stream.js";
import { checkPrompt } from "./check-prompt.js";
import { checkSampling } from "./check-sampling.js";
import { checkSteering, checkSteeringCount, type ShiftsFor } from "./check-steering.js";
import { RequestVectors } from "./check-vectors.js";
import { InvalidField, requireCount, requireRange } from "./invalid-field.js";
import { TOKEN_SCORE_BYTES } from "./output-budget.js";
import type { PlanContext } from "./prompt-work.js";
import type { ServedModel } from "./served-model.js";
import { tokenLogProb } from "./token-log-prob.js";

export async function planGeneration(
  request: GenerateRequest,
  model: ServedModel,
  { owner }: PlanContext,
  send: (response: GenerateResponse) => void,
): Promise<Generation> {
  const { maxTokens, stop, alternatives } = request;
  const { limits, encoder } = model;
  const sampling = checkSampling(request, model);
  requireCount("stop", stop, 0, limits.stops);
  for (const [index, { length }] of stop.entries()) {
    if (length > 0 && length <= limits.stopCharacters) continue;
    throw new InvalidField(`stop[${index}]`, `must have from 1 to ${limits.stopCharacters} characters, got ${length}`);
  }
  requireRange("alternatives", alternatives ?? 0, 0, limits.alternatives);
  const answers = checkAnswers(request, new RequestVectors(request.vectors, model, owner), model);
  const prompt = await checkPrompt("prompt", request.prompt ?? {}, model, "optional");
  const { tokens } = prompt;
  const room = limits.promptTokens - tokens.length;
  if (maxTokens < 1 || maxTokens > room) {
    throw new InvalidField(
      "max_tokens",
      `must be from 1 to ${room} (a context of ${limits.promptTokens}, less the prompt), got ${maxTokens}`,
    );
  }
  const tokenScores = alternatives === undefined ? 0 : answers.length * maxTokens * (1 + alternatives);
  if (TOKEN_SCORE_BYTES * tokenScores > limits.outputBytes) {
    const most = Math.floor(limits.outputBytes / TOKEN_SCORE_BYTES);
    throw new InvalidField(
      "alternatives",
      `answers × max_tokens × (1 + alternatives) must be at most ${most}, got ${tokenScores}`,
    );
  }

  const streams = answers.map(() => new TextStream(encoder.textOf, tokens, stop));
  let reported = 0;
  const onToken = ({ answer, token, tokenScore, isLast, decodedTokens }: Written): boolean => {
    const stream = streams[answer];
    const endsTurn = encoder.endsTurn(token);
    const text = (endsTurn ? "" : stream.push(token)) + (endsTurn || isLast ? stream.flush() : "");
    let finishReason = isLast ? FinishReason.FINISH_REASON_LENGTH : FinishReason.FINISH_REASON_UNSPECIFIED;
    if (endsTurn) finishReason = FinishReason.FINISH_REASON_END;
    if (stream.stopped) finishReason = FinishReason.FINISH_REASON_STOP;
    const logProb = tokenScore && tokenLogProb(tokenScore, model);
    const counts = { promptTokens: tokens.length, decodedTokens: decodedTokens - reported };
    reported = decodedTokens;
    send({ answerIndex: answer, token, text, finishReason, logProb, ...counts });
    return endsTurn || stream.stopped;
  };
  return {
    ...{ tokens, maxTokens, alternatives, onToken },
    answers: answers.map(({ shiftsFor, seed }) => ({ shifts: shiftsFor(prompt), seed })),
    sampling,
  };
}

function checkAnswers(
  request: GenerateRequest,
  vectors: RequestVectors,
  model: ServedModel,
): { shiftsFor: ShiftsFor; seed: number }[] {
  const common = request.steering;
  requireCount("steering", common, 0, model.limits.steerings);
  const answers = request.answers.length > 0 ? request.answers : [{ steering: [], seed: 0 }];
  requireCount("answers", answers, 1, model.limits.conditions);
  checkSteeringCount(
    "answers",
    answers.flatMap((answer) => [request, answer]),
    model,
  );
  return answers.map(({ steering, seed }, index) => ({
    shiftsFor: checkSteering(`answers[${index}].steering`, steering, vectors, model, common),
    seed: (request.seed + seed) % 2 ** 32,
  }));
}
