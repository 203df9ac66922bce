import { hash } from "node:crypto";
import type { StepLimits } from "../engine/step.js";
import { type CacheUse, ownerOf } from "./cache-use.js";
import type { Entry } from "./job.js";
import type { Branch, Resumption } from "./reading-job.js";

// One fit of distil keeps about 14,000 tokens, which this holds up to a width of 8,192.
const MOST_BYTES = 512 << 20;

/**
 * Lets a caller read one block after another for the cost of a single pass. A call leaves its highest block's output
 * at every position, and the next call starts there. That call needs nothing from the KV cache.
 */
export class KeptOutputs {
  /** The oldest first. */
  private readonly entries = new Map<string, Entry>();
  private bytes = 0;

  /** Takes out the highest output that the branch can start from. */
  resume(branch: Branch, use: CacheUse, { layerCount }: StepLimits): Resumption {
    const layers = [...branch.read.layers, ...(branch.span?.layers ?? [])];
    const highest = Math.max(...layers);
    const isWorthKeeping = highest < layerCount - 1 && branch.shifts.every(({ layer }) => layer !== highest);
    let from: Entry | undefined;
    for (let layer = Math.min(...layers); layer >= 0 && !from; layer--) from = this.take(keyOf(branch, use, layer));
    return { from, keptLayer: isWorthKeeping ? highest : undefined };
  }

  keep(branch: Branch, use: CacheUse, entry: Entry): void {
    const key = keyOf(branch, use, entry.layer);
    this.take(key);
    this.entries.set(key, entry);
    this.bytes += bytesOf(entry);
    for (const oldest of this.entries.keys()) if (this.bytes > MOST_BYTES) this.take(oldest);
  }

  private take(key: string): Entry | undefined {
    const entry = this.entries.get(key);
    if (entry) this.bytes -= bytesOf(entry);
    this.entries.delete(key);
    return entry;
  }
}

/** Covers all that decides a block's output before its own shifts, and whose prompt it is. */
function keyOf({ tokens, shifts }: Branch, use: CacheUse, layer: number): string {
  const below = shifts.filter((shift) => shift.layer < layer).map(({ key }) => key);
  return hash("sha256", JSON.stringify([ownerOf(use), layer, tokens, below]));
}

function bytesOf({ residuals }: Entry): number {
  return residuals.length * residuals[0].byteLength;
}
