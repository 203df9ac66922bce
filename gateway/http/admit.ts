import type { IncomingMessage } from "node:http";
import type { TLSSocket } from "node:tls";
import { HEADERS, isLoopback } from "../../proto/conventions.js";
import type { AccessOptions } from "../../server/access/credentials.js";
import { isLoopbackName } from "../../server/access/host-header.js";
import { certificateName, identify } from "../../server/access/identity.js";
import { tokenChecker } from "../../server/access/tokens.js";
import { ApiError } from "../api-error.js";

export interface Caller {
  /** The name of the token, or else of the client certificate. */
  user?: string;
  /** Each id has an equal share of the servers, and cached prompts of its own. */
  id: string;
}

/** A browser cannot send a bearer token when it opens a page, so it sends the token as its password. */
function asBearer(authorization: string): string {
  const [, encoded] = /^basic +(.*)$/i.exec(authorization) ?? [];
  return encoded === undefined
    ? authorization
    : `Bearer ${Buffer.from(encoded, "base64")
        .toString()
        .replace(/^[^:]*:/, "")}`;
}

/** Says from a request's headers who is calling, or refuses it. */
export function admitter(
  { host, tls, tokens }: AccessOptions,
  hasPages: boolean,
): (request: IncomingMessage) => Caller {
  const nameOf = tokens && tokenChecker(tokens);
  // A web page can point its own domain at 127.0.0.1, and so pass the Origin check. Tokens or TLS already stop it.
  const needsLocalName = isLoopback(host) && !tokens && !tls;
  return ({ headers, socket }) => {
    const own = URL.parse(`${tls ? "https" : "http"}://${headers.host}`);
    if (headers.origin !== undefined && headers.origin !== own?.origin) {
      throw new ApiError(403, "A web page of another origin may not use this endpoint.", { code: "foreign_origin" });
    }
    if (needsLocalName && !isLoopbackName(headers.host)) {
      const message = "The Host header must be localhost or a loopback address. For other names, serve with --tokens.";
      throw new ApiError(403, message, { code: "foreign_host" });
    }
    const certificate = tls?.clientCa ? (socket as TLSSocket).getPeerCertificate() : undefined;
    const { authorization = "" } = headers;
    const user = nameOf ? nameOf(hasPages ? asBearer(authorization) : authorization) : certificateName(certificate);
    if (nameOf && user === undefined) {
      const message = headers.authorization ? "The token is wrong." : "A bearer token is needed, as the API key.";
      throw new ApiError(401, message, { code: "invalid_api_key" });
    }
    // The port is left out, because an HTTP client opens a connection for each request in flight.
    return { user, id: identify(user, headers[HEADERS.client]?.toString(), socket.remoteAddress).client };
  };
}
