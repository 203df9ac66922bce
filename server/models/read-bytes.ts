import { open } from "node:fs/promises";

/** Reads `count` bytes, or fewer if the file ends first. */
export async function readBytes(path: string, offset: number, count: number): Promise<Buffer> {
  const file = await open(path);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(count), 0, count, offset).finally(() => file.close());
  return buffer.subarray(0, bytesRead);
}
