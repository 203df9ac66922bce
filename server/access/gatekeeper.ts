import { Metadata, ServerInterceptingCall, type ServerInterceptor, status } from "@grpc/grpc-js";
import { HEADERS } from "../../proto/conventions.js";
import { SteeringServiceDefinition } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { certificateName, identify } from "./identity.js";
import type { Permits } from "./permits.js";
import { type Tokens, tokenChecker } from "./tokens.js";

export interface CallReport {
  method: string;
  code: keyof typeof status;
  seconds: number;
  peer: string;
  /** The name of the token, or else of the client certificate. */
  user?: string;
}

interface Rules {
  tokens?: Tokens;
  /** Only a gateway in this process can call, and its faithsteer-client header is already the id of a client. */
  isGatewayOnly?: boolean;
  fingerprint: string;
  permits: Permits;
  isDraining(): boolean;
  retryAfterMs(): number;
  onEnd(report: CallReport): void;
}

/** The gatekeeper passes the caller's identity on to the service in these headers, whatever the caller put in them. */
export const IDENTITY_HEADERS = { client: "faithsteer-client-id", owner: "faithsteer-owner-id" };

/** Admits or refuses each call by its headers, before the request is read, and reports how the call ends. */
export function gatekeeper({
  tokens,
  isGatewayOnly,
  fingerprint,
  permits,
  isDraining,
  retryAfterMs,
  onEnd,
}: Rules): ServerInterceptor {
  const nameOf = tokens && tokenChecker(tokens);
  return ({ path }, call) => {
    const [, service, method] = path.split("/");
    if (service === "grpc.health.v1.Health") return new ServerInterceptingCall(call);
    const began = performance.now();
    const peer = call.getPeer();
    let user: string | undefined;
    let code: status | undefined;
    let release: (() => void) | undefined;

    const refuse = (why: status, details: string, metadata?: Metadata): void => {
      code = why;
      call.sendStatus({ code, details, metadata });
    };
    const onReceiveMetadata = (metadata: Metadata, next: (metadata: Metadata) => void): void => {
      const header = (name: string): string | undefined => metadata.get(name)[0]?.toString();
      user = nameOf ? nameOf(header("authorization") ?? "") : certificateName(call.getAuthContext().sslPeerCertificate);
      if (nameOf && user === undefined) {
        refuse(status.UNAUTHENTICATED, header("authorization") ? "the token is wrong" : "a bearer token is needed");
      } else if (isDraining()) {
        refuse(status.UNAVAILABLE, "the server is shutting down");
      } else if ((header(HEADERS.fingerprint) ?? fingerprint) !== fingerprint) {
        refuse(status.FAILED_PRECONDITION, `this server's model has the fingerprint ${fingerprint}`);
      } else {
        const label = header(HEADERS.client);
        const { client, owner } =
          isGatewayOnly && label ? { client: label, owner: label } : identify(user, label, peer);
        const isWork = service === SteeringServiceDefinition.fullName && method !== "GetInfo";
        const permit = isWork ? permits.take(client) : undefined;
        if (typeof permit === "string") {
          const hint = new Metadata();
          hint.set(HEADERS.retryAfter, `${retryAfterMs()}`);
          refuse(status.RESOURCE_EXHAUSTED, permit, hint);
          return;
        }
        release = permit;
        metadata.set(IDENTITY_HEADERS.client, client);
        metadata.set(IDENTITY_HEADERS.owner, owner);
        next(metadata);
      }
    };
    let hasEnded = false;
    // grpc-js calls this when the stream closes, after a success too.
    const onCancel = (): void => {
      if (hasEnded) return;
      hasEnded = true;
      release?.();
      code ??= Number(call.getDeadline()) <= Date.now() ? status.DEADLINE_EXCEEDED : status.CANCELLED;
      const seconds = (performance.now() - began) / 1000;
      onEnd({ method, code: status[code] as CallReport["code"], seconds, peer, user });
    };
    return new ServerInterceptingCall(call, {
      start: (next) => next({ onReceiveMetadata, onCancel }),
      sendStatus(sent, next) {
        code = sent.code;
        next(sent);
      },
    });
  };
}
