import type { Readable } from "node:stream";

interface Wanted {
  bytes: Buffer;
  filled: number;
  resolve(values: Float32Array | undefined): void;
}

/** Cuts a stream into blocks of floats, in the order in which they are asked for, with one copy. */
export class FloatReceiver {
  private readonly chunks: Buffer[] = [];
  private readonly wanted: Wanted[] = [];
  private closed = false;

  constructor(stream: Readable) {
    stream.on("data", (chunk: Buffer) => {
      this.chunks.push(chunk);
      this.deliver();
    });
    // An error is followed by a close, which settles whatever is waiting.
    stream.on("error", () => {});
    stream.on("close", () => {
      this.closed = true;
      this.deliver();
    });
  }

  /** Gives undefined if the stream closes first. */
  take(count: number): Promise<Float32Array | undefined> {
    return new Promise((resolve) => {
      this.wanted.push({ bytes: Buffer.allocUnsafeSlow(4 * count), filled: 0, resolve });
      this.deliver();
    });
  }

  private deliver(): void {
    while (this.wanted.length > 0) {
      const [next] = this.wanted;
      const chunk = this.chunks[0];
      if (next.filled === next.bytes.length) this.wanted.shift()?.resolve(new Float32Array(next.bytes.buffer));
      else if (chunk) {
        const copied = chunk.copy(next.bytes, next.filled);
        next.filled += copied;
        if (copied === chunk.length) this.chunks.shift();
        else this.chunks[0] = chunk.subarray(copied);
      } else if (this.closed) this.wanted.shift()?.resolve(undefined);
      else return;
    }
  }
}
