import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Registry } from "prom-client";
import type { AccessOptions } from "../access/credentials.js";
import { hostChecker } from "../access/host-header.js";
import { StartupError } from "../startup-error.js";

/** Plain HTTP for /metrics and /healthz. Kubernetes's and HAProxy's probes cannot speak gRPC over TLS. */
export async function startStatusServer(
  { host, port, tls }: AccessOptions & { port: number },
  registry: Registry,
  isServing: () => boolean,
): Promise<{ port: number; close(): void }> {
  const isOwnName = hostChecker({ host, tls });
  const server = createServer(async ({ url = "", headers }, response) => {
    const [path] = url.split("?");
    if (!isOwnName(headers.host)) {
      response
        .writeHead(403, { "content-type": "text/plain" })
        .end("The Host header does not name this server. Use its IP address.\n");
    } else if (path === "/metrics") {
      const body = await registry.metrics();
      response.writeHead(200, { "content-type": registry.contentType }).end(body);
    } else if (path === "/healthz") response.writeHead(isServing() ? 200 : 503).end();
    else response.writeHead(404).end();
  });
  await once(server.listen(port, host), "listening").catch((error: Error) => {
    throw new StartupError(`Cannot listen on port ${port}. Choose another --metrics-port. (${error.message})`);
  });
  return { port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}
