import { closeSync, fstatSync, ftruncateSync, openSync, readSync, writeFileSync } from "node:fs";

/** A file that only grows. Each append reaches the system before it returns, so a killed run keeps it. */
export class AppendOnlyFile {
  size: number;
  private readonly descriptor: number;

  constructor(readonly path: string) {
    this.descriptor = openSync(path, "a+");
    this.size = fstatSync(this.descriptor).size;
  }

  read(start: number, length: number): Buffer {
    const bytes = Buffer.alloc(length);
    return bytes.subarray(0, readSync(this.descriptor, bytes, 0, length, start));
  }

  append(bytes: Uint8Array): void {
    try {
      writeFileSync(this.descriptor, bytes);
    } catch (error) {
      // A full disk may have taken a part, which must not come before a later record.
      this.keep(this.size);
      throw error;
    }
    this.size += bytes.length;
  }

  /** Cuts off what an interrupted append left. */
  keep(size: number): void {
    ftruncateSync(this.descriptor, size);
    this.size = size;
  }

  close(): void {
    closeSync(this.descriptor);
  }
}
