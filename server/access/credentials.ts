import { X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import { ServerCredentials } from "@grpc/grpc-js";
import { isLoopback } from "../../proto/conventions.js";
import { StartupError } from "../startup-error.js";
import type { Tokens } from "./tokens.js";

export interface AccessOptions {
  host: string;
  /** Each is PEM text. With `clientCa`, every client must show a certificate that it signed. */
  tls?: { cert: string; key: string; clientCa?: string };
  tokens?: Tokens;
  allowUnauthenticated?: boolean;
}

/** Refuses a server that other machines could use without authentication, and files that TLS cannot use. */
export function checkAccess({ host, tls, tokens, allowUnauthenticated }: AccessOptions): void {
  if (!isLoopback(host) && !tokens && !tls?.clientCa && !allowUnauthenticated) {
    throw new StartupError(
      `--host ${host} is not a loopback address, so it needs --tokens or --tls-client-ca. ` +
        "To let in anyone who can reach it, add --allow-unauthenticated.",
    );
  }
  if (!tls) return;
  const { cert, key, clientCa } = tls;
  requireUsable("--tls-cert: must be a PEM certificate", () => new X509Certificate(cert));
  requireUsable("--tls-key: must be the certificate's key, as PEM with no passphrase", () =>
    createSecureContext({ cert, key: key || "empty" }),
  );
  if (clientCa === undefined) return;
  requireUsable("--tls-client-ca: must be a PEM certificate", () => new X509Certificate(clientCa));
}

export function serverCredentials(options: AccessOptions): ServerCredentials {
  checkAccess(options);
  if (!options.tls) return ServerCredentials.createInsecure();
  const { cert, key, clientCa } = options.tls;
  const pairs = [{ cert_chain: Buffer.from(cert), private_key: Buffer.from(key) }];
  if (clientCa === undefined) return ServerCredentials.createSsl(null, pairs);
  return ServerCredentials.createSsl(Buffer.from(clientCa), pairs, true);
}

function requireUsable(rule: string, use: () => unknown): void {
  try {
    use();
  } catch (error) {
    throw new StartupError(`${rule} (${(error as Error).message})`);
  }
}
