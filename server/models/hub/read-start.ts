import { API_TRIES } from "./api.js";
import type { Download } from "./download-file.js";
import { HubUnavailable, hubGet, withRetries } from "./request.js";

/** Holds the header of nearly any shard, so that one request is enough. */
const LEAST_BYTES = 1 << 18;

/** Gives a function that reads the first bytes of a file on the Hub. */
export function startReader({ hub, urlPath, file }: Download): (count: number) => Promise<Buffer> {
  let start = Buffer.alloc(0);
  return async (count) => {
    if (start.length >= Math.min(count, file.size)) return start.subarray(0, count);
    const wanted = Math.max(count, LEAST_BYTES);
    const headers = { "accept-encoding": "identity", range: `bytes=0-${wanted - 1}` };
    start = await withRetries(hub, API_TRIES, () =>
      hubGet(hub, urlPath, headers, async ({ body }) => {
        const chunks: Uint8Array[] = [];
        let length = 0;
        // A server that ignores the range sends the whole file.
        for await (const chunk of body) {
          chunks.push(chunk);
          length += chunk.length;
          if (length >= Math.min(wanted, file.size)) return Buffer.concat(chunks);
        }
        throw new HubUnavailable(`${file.name} ended after ${length} of ${file.size} bytes.`);
      }),
    );
    return start.subarray(0, count);
  };
}
