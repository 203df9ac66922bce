import { credentials } from "@grpc/grpc-js";
import { type Channel, ClientError, createChannel, createClient, Status } from "nice-grpc";
import pLimit, { type LimitFunction } from "p-limit";
import {
  type GetInfoResponse,
  type Limits,
  type SteeringServiceClient,
  SteeringServiceDefinition,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { FaithSteerError } from "../errors.js";

export interface ModelInfo extends GetInfoResponse {
  limits: Limits;
}

interface Replica {
  address: string;
  channel: Channel;
  client: SteeringServiceClient;
  calls: number;
}

// Enough that the next call is queued at the server before this one ends.
const CALLS_PER_REPLICA = 4;
const INFO_TIMEOUT_MS = 120_000;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\]):/;

/** One or more servers of the same model. */
export class Connection {
  private readonly limit: LimitFunction;

  private constructor(
    private readonly replicas: Replica[],
    readonly info: ModelInfo,
  ) {
    this.limit = pLimit(CALLS_PER_REPLICA * replicas.length);
  }

  static async open(addresses: string[]): Promise<Connection> {
    const malformed = addresses.find((address) => !/^(\[[^\]]+\]|[^:/\s]+):\d{1,5}$/.test(address));
    if (addresses.length === 0 || malformed !== undefined) {
      throw new FaithSteerError(`server: must be HOST:PORT, got "${malformed ?? ""}"`);
    }
    const replicas = addresses.map(openReplica);
    try {
      const getInfo = (client: SteeringServiceClient): Promise<GetInfoResponse> =>
        client.getInfo({}, { signal: AbortSignal.timeout(INFO_TIMEOUT_MS) });
      const infos = await Promise.all(replicas.map((replica) => callReplica(replica, getInfo)));
      const other = infos.findIndex(({ fingerprint }) => fingerprint !== infos[0].fingerprint);
      if (other >= 0) {
        const [a, b] = [0, other].map((i) => `${addresses[i]} has ${infos[i].model} in ${infos[i].precision}`);
        throw new FaithSteerError(
          `The servers' model fingerprints differ, so their scores cannot be mixed: ${a}, ${b}.`,
        );
      }
      return new Connection(replicas, infos[0] as ModelInfo);
    } catch (error) {
      for (const { channel } of replicas) channel.close();
      throw error;
    }
  }

  /** Waits for a free place, then calls the least busy server. */
  call<T>(use: (client: SteeringServiceClient) => Promise<T>): Promise<T> {
    return this.limit(() => callReplica(this.replicas.toSorted((a, b) => a.calls - b.calls)[0], use));
  }

  close(): void {
    for (const { channel } of this.replicas) channel.close();
  }
}

function openReplica(address: string): Replica {
  const channel = createChannel(address, credentials.createInsecure(), {
    "grpc.max_receive_message_length": -1,
    // grpc-js would send even loopback traffic to http_proxy.
    "grpc.enable_http_proxy": LOOPBACK.test(address) ? 0 : 1,
  });
  return { address, channel, client: createClient(SteeringServiceDefinition, channel), calls: 0 };
}

async function callReplica<T>(replica: Replica, use: (client: SteeringServiceClient) => Promise<T>): Promise<T> {
  replica.calls++;
  try {
    return await use(replica.client);
  } catch (error) {
    if (!(error instanceof ClientError)) throw error;
    if (error.code === Status.INVALID_ARGUMENT) throw new FaithSteerError(error.details);
    const what = [Status.UNAVAILABLE, Status.CANCELLED].includes(error.code) ? "cannot be reached" : "failed";
    throw new FaithSteerError(`The server at ${replica.address} ${what} (${Status[error.code]}: ${error.details})`);
  } finally {
    replica.calls--;
  }
}
