// What client and server agree on beside the messages. faithsteer.proto describes each.
import { BlockList, isIPv6 } from "node:net";

/** What this release speaks, and the oldest that it understands on the other side. */
export const PROTOCOL = 2;
export const OLDEST_PROTOCOL = 1;

export const HEADERS = {
  client: "faithsteer-client",
  fingerprint: "faithsteer-fingerprint",
  retryAfter: "grpc-retry-pushback-ms",
  crash: "faithsteer-crash",
};

/** In the fingerprint header, between the fingerprint and the protocol that the call needs. */
export const PROTOCOL_MARK = ";protocol=";

/** What a header can carry, less the space. */
export const TOKEN_PATTERN = /^[!-~]+$/;

const loopback = new BlockList();
loopback.addSubnet("127.0.0.0", 8);
loopback.addAddress("::1", "ipv6");

export function isLoopback(host: string): boolean {
  return host.toLowerCase() === "localhost" || loopback.check(host, isIPv6(host) ? "ipv6" : "ipv4");
}
