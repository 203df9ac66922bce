export function mapValues<A, B>(record: Record<string, A>, change: (value: A, key: string) => B): Record<string, B> {
  const result: Record<string, B> = {};
  for (const key in record) result[key] = change(record[key], key);
  return result;
}

export function chunks<T>(values: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(values.length / size) }, (_, i) => values.slice(i * size, (i + 1) * size));
}

export function unique<T>(values: T[]): T[] {
  return [...new Set(values)];
}

/** In the order in which their keys first appear. */
export function groupBy<T>(values: T[], keysOf: (value: T) => unknown[]): T[][] {
  const groups = new Map<string, T[]>();
  for (const value of values) getOrAdd(groups, JSON.stringify(keysOf(value)), () => []).push(value);
  return [...groups.values()];
}

export function getOrAdd<Key, Value>(
  map: { has(key: Key): boolean; get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  make: () => NoInfer<Value>,
): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Value;
}

/** `Promise.all` for a record. */
export async function allValues<T>(record: Record<string, Promise<T>>): Promise<Record<string, T>> {
  const values = await Promise.all(Object.values(record));
  return Object.fromEntries(Object.keys(record).map((key, index) => [key, values[index]]));
}
