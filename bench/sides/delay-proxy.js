import { once } from "node:events";
import { connect, createServer } from "node:net";

/** Calls `use` with a loopback address that leads to `address`, with half of the round trip added each way. */
export async function withDelay(address, roundTripMs, use) {
  const [host, port] = address.split(":");
  // Timers of one length fire in the order that they were set, so bytes keep theirs.
  const later = (act) => setTimeout(act, roundTripMs / 2);
  const relay = (from, to) => {
    from.on("data", (bytes) => later(() => to.write(bytes)));
    from.on("close", () => later(() => to.end()));
    // The client reports a connection that breaks.
    from.on("error", () => {});
  };
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ host, port, noDelay: true });
    relay(client, server);
    relay(server, client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  try {
    return await use(`127.0.0.1:${proxy.address().port}`);
  } finally {
    proxy.close();
  }
}
