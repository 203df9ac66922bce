// An older server ignores the fields that it does not know, and would answer another question than the one asked.
import { ClientError, type ClientMiddleware, Metadata, Status } from "nice-grpc";
import { HEADERS, PROTOCOL, PROTOCOL_MARK } from "../../proto/conventions.js";
import type {
  CaptureRequest,
  DeepPartial,
  GenerateRequest,
  Prompt,
  ScoreRequest,
  TextPrompt,
  TranscribeRequest,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { FaithSteerError } from "../base/errors.js";

type AnyRequest = DeepPartial<
  Omit<ScoreRequest & CaptureRequest & GenerateRequest & TranscribeRequest, "prompts"> & {
    prompts: (Prompt & TextPrompt)[];
  }
>;

/** `server` starts a sentence, and `feature` is what the user asked for. */
export function tooOld(server: string, feature: string): FaithSteerError {
  return new FaithSteerError(
    `${server} is too old for ${feature}, which needs protocol ${PROTOCOL}. Upgrade FaithSteer on the server.`,
  );
}

/** Marks each call that needs protocol 2, so that any older server behind this address refuses it before any work. */
export function protocolGuard(address: string): ClientMiddleware {
  return async function* (call, options) {
    const feature = newFeatureIn(call.request as AnyRequest);
    if (!feature) return yield* call.next(call.request, options);
    const metadata = Metadata(options.metadata);
    const fingerprint = String(metadata.get(HEADERS.fingerprint) ?? "");
    metadata.set(HEADERS.fingerprint, `${fingerprint}${PROTOCOL_MARK}${PROTOCOL}`);
    try {
      return yield* call.next(call.request, { ...options, metadata });
    } catch (error) {
      if (!(error instanceof ClientError)) throw error;
      // It takes the mark for another model, and names its own, which is the one that we asked for.
      const isSameModel = error.code === Status.FAILED_PRECONDITION && error.details.includes(fingerprint);
      throw isSameModel || error.code === Status.UNIMPLEMENTED ? tooOld(`The server at ${address}`, feature) : error;
    }
  };
}

function newFeatureIn(request: AnyRequest): string | undefined {
  const { prompts = [], prompt, conditions = [] } = request;
  const texts = [...prompts.map((one) => one.text ?? one), prompt?.text];
  const steering = [request, ...conditions].flatMap((one) => one.steering ?? []);
  const features = {
    "ablate, set, cap or keep-norm": steering.some(({ operation }) => operation),
    "a conversation's history": texts.some((text) => text?.history?.length),
    "literal text": texts.some((text) => text?.literal),
    "the mean over an answer": request.answerMean,
    "token log-probabilities": request.continuation || request.alternatives !== undefined,
    "a whole distribution": conditions.some(({ distribution }) => distribution),
    "several answers in one call": request.answers?.length,
    "plain text and its tokens": request.passages,
  };
  return Object.entries(features).find(([, isUsed]) => isUsed)?.[0];
}
