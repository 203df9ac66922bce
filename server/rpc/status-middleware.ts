import { ServerError, type ServerMiddleware, Status } from "nice-grpc";
import type { Logger } from "pino";
import { HEADERS, PROTOCOL } from "../../proto/conventions.js";
import { EngineExitError } from "../engine/child.js";
import { InvalidField } from "./invalid-field.js";

/** States the protocol in every response, and is the one place where errors become gRPC statuses. */
export function statusMiddleware(log: Logger): ServerMiddleware {
  return async function* (call, context) {
    context.header.set(HEADERS.protocol, `${PROTOCOL}`);
    try {
      return yield* call.next(call.request, context);
    } catch (error) {
      if (context.signal.aborted) throw error;
      if (error instanceof InvalidField) throw new ServerError(Status.INVALID_ARGUMENT, error.message);
      if (error instanceof EngineExitError) {
        context.trailer.set(HEADERS.crash, "1");
        throw new ServerError(Status.UNAVAILABLE, error.message);
      }
      const { name, message, stack } = error as Error;
      // The message may quote a prompt, so only the caller sees it.
      log.error({ error: name, stack: stack?.slice(stack.indexOf(message) + message.length) }, "call failed");
      throw new ServerError(Status.INTERNAL, message);
    }
  };
}
