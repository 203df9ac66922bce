import { ClientError, Status } from "nice-grpc";
import { FaithSteerError } from "../base/errors.js";

/** Whether the call ended because the server stopped or became unreachable. */
export function isLost(error: unknown): error is ClientError {
  if (!(error instanceof ClientError)) return false;
  const isReset = error.code === Status.INTERNAL && /RST_STREAM|ECONNRESET/.test(error.details);
  return isReset || error.code === Status.UNAVAILABLE || error.code === Status.CANCELLED;
}

/** Turns a failed call into an error that says how to fix it. */
export function explain(error: unknown, address: string, usesTls: boolean): unknown {
  if (!(error instanceof ClientError)) return error;
  const { code, details } = error;
  if (code === Status.INVALID_ARGUMENT) return new FaithSteerError(details);
  const server = `The server at ${address}`;
  const cause = details.replace(/^No connection established\. Last error: |\.? *Resolution note:.*$/gs, "");
  const messages: Partial<Record<Status, string>> = {
    [Status.UNAUTHENTICATED]: `${server} refused the call: ${details}. Give your token in FAITHSTEER_TOKEN or --token-file.`,
    [Status.FAILED_PRECONDITION]: `The servers' model fingerprints differ, so their scores cannot be mixed: at ${address}, ${details}.`,
    [Status.UNIMPLEMENTED]: `${server} does not know this call. If it is a FaithSteer server, upgrade FaithSteer on the server.`,
  };
  if (isLost(error))
    return new FaithSteerError(`${server} cannot be reached (${cause}). ${suggestFix(details, usesTls)}`, {
      cause: error,
    });
  return new FaithSteerError(messages[code] ?? `${server} failed (${Status[code]}: ${details})`, { cause: error });
}

function suggestFix(details: string, usesTls: boolean): string {
  if (/ECONNREFUSED|EHOSTUNREACH|ETIMEDOUT|no answer/.test(details)) {
    return "Check the address, and that the server has finished loading its model.";
  }
  if (/Name resolution/.test(details)) return "Check the host name.";
  if (!usesTls) return "If the server uses TLS, add --tls or --tls-ca.";
  if (/wrong version number|packet length too long/.test(details))
    return "The server does not use TLS, so leave out the --tls flags.";
  if (/altnames|ALTNAME/.test(details)) return "Use a host name that the server's certificate lists.";
  if (/self.signed|unable to (verify|get)|signature failure/.test(details)) {
    return "Give the authority that signed the server's certificate with --tls-ca.";
  }
  return "If the server uses mutual TLS, give a certificate that it accepts with --tls-cert and --tls-key (for a gateway, --client-cert and --client-key).";
}
