import type { ClientMiddleware } from "nice-grpc";

// This is twice the time that a server takes to replace a frozen engine.
const SILENT_SECONDS = 60;

/** Warns when a server has calls to answer, and for a minute has answered none of them. They go on waiting. */
export function warnOfSilence(address: string, warn: (message: string) => void): ClientMiddleware {
  let calls = 0;
  let timer: NodeJS.Timeout | undefined;
  const restart = (): void => {
    clearTimeout(timer);
    if (calls === 0) return;
    const message =
      `The server at ${address} has answered nothing for ${SILENT_SECONDS} s, and the calls go on waiting. ` +
      "It may be slow, busy or reloading its model. Its log and its /healthz page show which.";
    timer = setTimeout(warn, 1000 * SILENT_SECONDS, message).unref();
  };
  return async function* (call, options) {
    if (calls++ === 0) restart();
    try {
      if (!call.responseStream) return yield* call.next(call.request, options);
      for await (const response of call.next(call.request, options)) {
        restart();
        yield response;
      }
      return;
    } finally {
      calls--;
      restart();
    }
  };
}
