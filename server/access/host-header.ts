// A web page can point its own domain at a private address, and then read what answers there. Its requests still carry that
// domain in their Host header, so a port that has no authentication answers only to names that are really its own.
import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { hostname } from "node:os";
import { isLoopback } from "../../proto/conventions.js";
import type { AccessOptions } from "./credentials.js";

const nameIn = (header: string): string => URL.parse(`http://${header}`)?.hostname.replace(/^\[|\]$/g, "") ?? "";

export const isLoopbackName = (header: string = ""): boolean => isLoopback(nameIn(header));

/** Tells whether a Host header names this server. Browsers always send one, so a probe that sends none is let in. */
export function hostChecker({ host, tls }: AccessOptions): (header?: string) => boolean {
  const certificate = tls && new X509Certificate(tls.cert);
  const ownNames = [host, hostname()].map((name) => name.toLowerCase());
  return (header) => {
    if (header === undefined) return true;
    if (isLoopback(host)) return isLoopbackName(header);
    const name = nameIn(header);
    // A name without a dot, such as a Compose service's, cannot be a public domain.
    if (isIP(name) || /^[^.]+$/.test(name) || ownNames.includes(name)) return true;
    return Boolean(name && certificate?.checkHost(name));
  };
}
