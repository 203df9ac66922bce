import { ServerError, type ServerMiddleware, Status } from "nice-grpc";
import { EngineExitError } from "../engine/engine-process.js";
import { InvalidField } from "./invalid-field.js";

/** The one place where errors become gRPC statuses. */
export const statusMiddleware: ServerMiddleware = async function* (call, context) {
  try {
    return yield* call.next(call.request, context);
  } catch (error) {
    if (context.signal.aborted) throw error;
    if (error instanceof InvalidField) throw new ServerError(Status.INVALID_ARGUMENT, error.message);
    if (error instanceof EngineExitError) throw new ServerError(Status.UNAVAILABLE, error.message);
    throw new ServerError(Status.INTERNAL, (error as Error).message);
  }
};
