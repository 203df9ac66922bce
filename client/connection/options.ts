import { X509Certificate } from "node:crypto";
import { type ChannelCredentials, credentials } from "@grpc/grpc-js";
import { z } from "zod";
import { isLoopback, TOKEN_PATTERN } from "../../proto/conventions.js";
import { resolve } from "../base/check-input.js";
import { FaithSteerError, SettingError } from "../base/errors.js";

export interface ConnectionOptions {
  /** HOST:PORT of each server of the model. A name may stand for several servers. */
  servers: string[];
  /** A bearer token. */
  token?: string;
  /** Each is PEM text. Without `ca`, the public authorities are trusted. `cert` and `key` are for mutual TLS. */
  tls?: { ca?: string; cert?: string; key?: string };
  /** Allows sending the token to another machine without TLS. */
  allowCleartextToken?: boolean;
  /** The most calls in flight at once. The default is 4 for each address. */
  parallel?: number;
  /** How long a call waits for a lost server. Default: 300. */
  retrySeconds?: number;
}

export interface Address {
  text: string;
  host: string;
}

export interface CheckedOptions {
  addresses: Address[];
  credentials: ChannelCredentials;
  token?: string;
  usesTls: boolean;
  parallel?: number;
  retrySeconds: number;
}

const pacing = z.object({
  parallel: z.int().min(1).max(1024).optional(),
  retrySeconds: z.number().min(0).default(300),
});

export function checkOptions(options: ConnectionOptions): CheckedOptions {
  const { servers, token, tls, allowCleartextToken } = options;
  const addresses = (servers.length > 0 ? [...new Set(servers)] : [""]).map(parseAddress);
  if (token !== undefined && !TOKEN_PATTERN.test(token)) {
    throw new FaithSteerError("token: must be one word of printable ASCII");
  }
  const exposed = token !== undefined && !tls && addresses.find(({ host }) => !isLoopback(host));
  if (exposed && !allowCleartextToken) {
    throw new FaithSteerError(
      `${exposed.text} is not a loopback address, so without TLS the token would travel in clear text. ` +
        "Add --tls or --tls-ca or, on a network that you trust, --allow-cleartext-token.",
    );
  }
  const secured = tls ? tlsCredentials(tls) : credentials.createInsecure();
  return { addresses, credentials: secured, token, usesTls: Boolean(tls), ...resolve(pacing, options) };
}

function parseAddress(text: string): Address {
  const [, ipv6, name, port] = /^(?:\[([^\]]+)\]|([^:/\s]+)):(\d{1,5})$/.exec(text) ?? [];
  if (Number(port) >= 1 && Number(port) <= 65535) return { text, host: ipv6 ?? name };
  throw new SettingError("server", `must be HOST:PORT, with a port from 1 to 65535, got "${text}"`);
}

function tlsCredentials({ ca, cert, key }: NonNullable<ConnectionOptions["tls"]>): ChannelCredentials {
  const bytes = (pem?: string): Buffer | null => (pem === undefined ? null : Buffer.from(pem));
  try {
    // Node accepts any text as an authority, and would then trust no server.
    if (ca !== undefined) new X509Certificate(ca);
    return credentials.createSsl(bytes(ca), bytes(key), bytes(cert));
  } catch (error) {
    throw new FaithSteerError(
      `tls: the authority, the certificate and its key must be PEM with no passphrase (${(error as Error).message})`,
    );
  }
}
