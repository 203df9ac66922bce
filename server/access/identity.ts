// Who a caller is: whose share of the engine it uses, and which cached prompts it may reuse.
import { createHmac, randomBytes } from "node:crypto";
import type { PeerCertificate } from "node:tls";

export interface Identity {
  /** Clients have equal shares of the queue and of the engine. */
  client: string;
  /** One of the programs or people that use the client's share. No cached prompt passes from one owner to another. */
  owner: string;
}

// A gateway sends these ids to its servers. Someone else who holds the gateway's token must not be able to guess them.
const SECRET = randomBytes(32);

const idOf = (...parts: unknown[]): string =>
  createHmac("sha256", SECRET).update(JSON.stringify(parts)).digest("base64url");

/**
 * `user` is the name that a token or certificate proves, `label` is the faithsteer-client header, and `peer` is where the
 * call comes from. Anyone can choose a label, so a label cannot give a user a second share.
 */
export function identify(user: string | undefined, label: string | undefined, peer: string | undefined): Identity {
  const client = user === undefined ? idOf({ label, peer: label === undefined ? peer : undefined }) : idOf({ user });
  return { client, owner: user === undefined || label === undefined ? client : idOf({ user, label }) };
}

/** The name in a client certificate. Node gives an empty object for a client that has shown none. */
export function certificateName(certificate?: Partial<PeerCertificate>): string | undefined {
  return certificate?.subject?.CN?.toString() ?? certificate?.fingerprint256;
}
