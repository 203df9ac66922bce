// What the client and the server agree on besides the messages. faithsteer.proto describes each header.
import { BlockList, isIPv6 } from "node:net";

/** The version of the interface. Raise it when a release adds a field to a request. */
export const PROTOCOL = 3;

export const HEADERS = {
  client: "faithsteer-client",
  fingerprint: "faithsteer-fingerprint",
  order: "faithsteer-order",
  protocol: "faithsteer-protocol",
  retryAfter: "grpc-retry-pushback-ms",
  crash: "faithsteer-crash",
};

/** The characters that a header can carry, except the space. */
export const TOKEN_PATTERN = /^[!-~]+$/;

const loopback = new BlockList();
loopback.addSubnet("127.0.0.0", 8);
loopback.addAddress("::1", "ipv6");

export function isLoopback(host: string): boolean {
  return host.toLowerCase() === "localhost" || loopback.check(host, isIPv6(host) ? "ipv6" : "ipv4");
}
