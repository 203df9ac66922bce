import { setImmediate } from "node:timers/promises";

const TURN_MS = 20;

/** Like `map`, but pauses for other calls, health checks and the scheduler, since checking a large call is slow. */
export async function mapInTurns<A, B>(
  values: A[],
  signal: AbortSignal | undefined,
  change: (value: A, index: number) => Promise<B>,
): Promise<B[]> {
  const changed: B[] = [];
  let turnBegan = performance.now();
  for (const [index, value] of values.entries()) {
    if (performance.now() - turnBegan > TURN_MS) {
      await setImmediate(undefined, { signal });
      turnBegan = performance.now();
    }
    changed.push(await change(value, index));
  }
  return changed;
}
