import type { ClientMiddleware, Metadata } from "nice-grpc";
import { HEADERS, PROTOCOL } from "../../proto/conventions.js";
import { FaithSteerError } from "../base/errors.js";

/**
 * Refuses every response of a server that is older than this client. Such a server ignores the fields that it does not
 * know, so it may have answered another question. Each call is checked, since a balancer may lead to several servers.
 */
export function requireProtocol(address: string): ClientMiddleware {
  return async function* (call, options) {
    let protocol = 0;
    const onHeader = (header: Metadata): void => {
      protocol = Number(header.get(HEADERS.protocol) ?? 0);
      options.onHeader?.(header);
    };
    const checked = <Response>(response: Response): Response => {
      if (protocol >= PROTOCOL) return response;
      throw new FaithSteerError(
        `The server at ${address} is older than this client. Upgrade FaithSteer on the server.`,
      );
    };
    if (!call.responseStream) return checked(yield* call.next(call.request, { ...options, onHeader }));
    for await (const response of call.next(call.request, { ...options, onHeader })) yield checked(response);
    return;
  };
}
