import type { IncomingMessage } from "node:http";
import { HEADERS, isLoopback } from "../../proto/conventions.js";
import type { AccessOptions } from "../../server/access/credentials.js";
import { tokenChecker } from "../../server/access/tokens.js";
import { ApiError } from "../api-error.js";

export interface Caller {
  /** The token's name. */
  user?: string;
  /** Each has an equal share of the servers. */
  id: string;
}

/** Says from a request's headers who is calling, or refuses it. */
export function admitter({ host, tls, tokens }: AccessOptions): (request: IncomingMessage) => Caller {
  const nameOf = tokens && tokenChecker(tokens);
  // A page can point its own name at 127.0.0.1, and is then of our origin. A token or a certificate stops it anyway.
  const needsLocalName = isLoopback(host) && !tokens && !tls;
  return ({ headers, socket }) => {
    const own = URL.parse(`${tls ? "https" : "http"}://${headers.host}`);
    if (headers.origin !== undefined && headers.origin !== own?.origin) {
      throw new ApiError(403, "A web page of another origin may not use this endpoint.", { code: "foreign_origin" });
    }
    if (needsLocalName && !isLoopback(own?.hostname.replace(/^\[|\]$/g, "") ?? "")) {
      const message = "The Host header must be localhost or a loopback address. For other names, serve with --tokens.";
      throw new ApiError(403, message, { code: "foreign_host" });
    }
    // An HTTP client opens a connection for each request in flight, so the port would give it a share for each.
    if (!nameOf) return { id: `${headers[HEADERS.client] ?? socket.remoteAddress}` };
    const user = nameOf(headers.authorization ?? "");
    if (user !== undefined) return { user, id: user };
    const message = headers.authorization ? "The token is wrong." : "A bearer token is needed, as the API key.";
    throw new ApiError(401, message, { code: "invalid_api_key" });
  };
}
