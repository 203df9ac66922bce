// The one reader of the safetensors header, for a checkpoint's weights and for vectors.
import { z } from "zod";

export interface TensorPlace {
  name: string;
  dtype: string;
  shape: number[];
  /** Of its data, from the start of the file. */
  offset: number;
  bytes: number;
}

// The format's own limit. A longer header is some other file's first bytes.
const MOST_HEADER_BYTES = 100_000_000;

const size = z.int().min(0);
const entry = z.object({ dtype: z.string(), shape: z.array(size), data_offsets: z.tuple([size, size]) });
const header = z.object({ __metadata__: z.record(z.string(), z.string()).nullish().catch({}) }).catchall(entry);

/** `readStart` gives the file's first bytes. `fail` gets what follows the file's name in a message. */
export async function readHeader(
  fileBytes: number,
  readStart: (count: number) => Buffer | Promise<Buffer>,
  fail: (problem: string) => never,
): Promise<{ metadata: Record<string, string>; tensors: TensorPlace[] }> {
  const requireBytes = (end: number): void => {
    if (end > fileBytes) fail(`is cut short: it needs ${end} bytes, got ${fileBytes}. Download it again.`);
  };
  const foreign = (): never => fail("is not a safetensors file. If it came from git clone, run git lfs pull.");
  const start = fileBytes < 8 ? Infinity : 8 + Number((await readStart(8)).readBigUInt64LE());
  if (start > MOST_HEADER_BYTES) foreign();
  requireBytes(start);
  const json = (await readStart(start)).toString("utf8", 8);
  const { __metadata__: metadata, ...entries } = await (async () => header.parse(JSON.parse(json)))().catch(foreign);
  const tensors = Object.entries(entries).map(([name, { dtype, shape, data_offsets: ends }]) => {
    requireBytes(start + ends[1]);
    return { name, dtype, shape, offset: start + ends[0], bytes: ends[1] - ends[0] };
  });
  return { metadata: metadata ?? {}, tensors };
}
