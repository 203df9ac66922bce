import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import {
  type Channel,
  ClientError,
  type ClientFactory,
  createChannel,
  createClientFactory,
  Metadata,
  Status,
} from "nice-grpc";
import { isLoopback } from "../../proto/conventions.js";
import {
  type GetInfoResponse,
  type Limits,
  type SteeringServiceClient,
  SteeringServiceDefinition,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Address, CheckedOptions } from "./options.js";
import { requireProtocol } from "./require-protocol.js";
import { warnOfSilence } from "./silence.js";

export interface ModelInfo extends GetInfoResponse {
  limits: Limits;
}

interface Line {
  channel: Channel;
  client: SteeringServiceClient;
  openedAt: number;
  calls: number;
}

const LINE_LIFE_MS = 300_000;
const INFO_TIMEOUT_MS = 30_000;
const LONGEST_REST_MS = 5000;

/** One server address. If it is a name with several DNS records, calls go to each record in turn. */
export class Replica {
  calls = 0;
  /** Until this time, calls go to the other addresses. */
  restsUntil = 0;
  private failures = 0;
  private line: Line;
  private readonly clients: ClientFactory;

  constructor(
    readonly address: Address,
    private readonly options: CheckedOptions,
    warn: (message: string) => void,
  ) {
    this.clients = createClientFactory().use(requireProtocol(address.text)).use(warnOfSilence(address.text, warn));
    this.line = openLine(address, options, this.clients);
  }

  /** grpc-js reads DNS only when it connects, so a name gets a new channel now and then, which finds any new servers. */
  async use<T>(work: (client: SteeringServiceClient) => Promise<T>): Promise<T> {
    if (!isIP(this.address.host) && Date.now() - this.line.openedAt > LINE_LIFE_MS) {
      if (this.line.calls === 0) this.line.channel.close();
      this.line = openLine(this.address, this.options, this.clients);
    }
    const { line } = this;
    line.calls++;
    try {
      return await work(line.client);
    } finally {
      // Closing a channel any earlier would end its calls at the next keepalive ping.
      if (--line.calls === 0 && line !== this.line) line.channel.close();
    }
  }

  async info(headers: Record<string, string>): Promise<ModelInfo> {
    const signal = AbortSignal.timeout(INFO_TIMEOUT_MS);
    const info = await this.line.client.getInfo({}, { metadata: Metadata(headers), signal }).catch((error) => {
      throw signal.aborted ? new ClientError("", Status.UNAVAILABLE, `no answer in ${INFO_TIMEOUT_MS} ms`) : error;
    });
    return info as ModelInfo;
  }

  /** How many servers the address stands for, as far as DNS tells. */
  async size(): Promise<number> {
    if (isIP(this.address.host)) return 1;
    const records = await lookup(this.address.host, { all: true }).catch(() => []);
    return Math.max(1, ...[4, 6].map((family) => records.filter((record) => record.family === family).length));
  }

  /** Backs off for longer with each failure in a row. Calls that fail together count as one failure. */
  rest(milliseconds?: number): void {
    if (Date.now() < this.restsUntil) return;
    const backOff = milliseconds ?? Math.min(LONGEST_REST_MS, 100 * 2 ** this.failures++);
    this.restsUntil = Date.now() + backOff * (1 + Math.random() / 2);
  }

  succeeded(): void {
    this.failures = 0;
  }

  close(): void {
    this.line.channel.close();
  }
}

function openLine(address: Address, { credentials }: CheckedOptions, clients: ClientFactory): Line {
  const channel = createChannel(`dns:///${address.text}`, credentials, {
    "grpc.max_receive_message_length": -1,
    // With HTTP/2's default of 64 KiB for each round trip, residuals would crawl over a long link.
    "grpc-node.flow_control_window": 16 << 20,
    "grpc.service_config": JSON.stringify({ loadBalancingConfig: [{ round_robin: {} }] }),
    // grpc-js would send even loopback traffic to http_proxy.
    "grpc.enable_http_proxy": isLoopback(address.host) ? 0 : 1,
    // A pod that is removed does not close its connections, so only a ping can find that it is gone.
    "grpc.keepalive_time_ms": 20_000,
    "grpc.keepalive_timeout_ms": 40_000,
    "grpc.initial_reconnect_backoff_ms": 200,
    "grpc.max_reconnect_backoff_ms": LONGEST_REST_MS,
    "grpc.dns_min_time_between_resolutions_ms": LONGEST_REST_MS,
    "grpc.use_local_subchannel_pool": 1,
  });
  return { channel, client: clients.create(SteeringServiceDefinition, channel), openedAt: Date.now(), calls: 0 };
}
