import pLimit, { type LimitFunction } from "p-limit";

export type LimitEach = <T>(key: string, work: () => Promise<T>) => Promise<T>;

/** Runs at most `concurrency` pieces of work for each key, and queues the rest. */
export function limitEach(concurrency: number): LimitEach {
  const queues = new Map<string, { limit: LimitFunction; size: number }>();
  return async (key, work) => {
    const queue = queues.get(key) ?? { limit: pLimit(concurrency), size: 0 };
    queues.set(key, queue);
    queue.size++;
    try {
      return await queue.limit(work);
    } finally {
      if (--queue.size === 0) queues.delete(key);
    }
  };
}
