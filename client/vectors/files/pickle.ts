/** A Python name that the pickle mentions, and what it would be called with. It is only ever data. */
export class Mention {
  constructor(
    readonly name: string,
    readonly args: unknown[] = [],
  ) {}
}

/** A call of this name stands for a reference to data outside the pickle. */
export const PERSISTENT = "persistent id";

/**
 * Lists what a binary pickle describes, as arrays, maps and mentions. Nothing is imported, called or built, and each
 * byte is read once. The opcodes are those of Python's `pickletools`. Throws a plain error on any other.
 */
export function describePickle(bytes: Buffer): unknown {
  const stack: unknown[] = [];
  const marks: number[] = [];
  const memo = new Map<number, unknown>();
  let at = 0;
  const take = (length: number): Buffer => {
    if (length < 0 || at + length > bytes.length) throw new Error("it ends early");
    at += length;
    return bytes.subarray(at - length, at);
  };
  const unsigned = (length: number): number => take(length).readUIntLE(0, length);
  const line = (): string =>
    take(bytes.indexOf("\n", at) + 1 - at)
      .toString()
      .trimEnd();
  const last = (count: number): unknown[] => stack.splice(-count);
  const sinceMark = (): unknown[] => stack.splice(marks.pop() ?? 0);
  const append = (items: unknown[]): void => {
    for (const item of items) (stack.at(-1) as unknown[]).push(item);
  };
  const setItems = (items: unknown[]): void => {
    for (let i = 0; i < items.length; i += 2) (stack.at(-1) as Map<unknown, unknown>).set(items[i], items[i + 1]);
  };
  const call = (): unknown => {
    const [{ name }, args] = last(2) as [Mention, unknown[]];
    return name === "collections.OrderedDict" ? new Map() : new Mention(name, args);
  };

  const pushing: Record<string, () => unknown> = {
    N: () => null,
    "\x88": () => true,
    "\x89": () => false,
    K: () => unsigned(1),
    M: () => unsigned(2),
    J: () => take(4).readInt32LE(),
    // A long integer. No size or offset of a vector needs one.
    "\x8a": () => take(unsigned(1)),
    G: () => take(8).readDoubleBE(),
    X: () => take(unsigned(4)).toString(),
    "\x8c": () => take(unsigned(1)).toString(),
    ")": () => [],
    "]": () => [],
    "}": () => new Map(),
    t: sinceMark,
    "\x85": () => last(1),
    "\x86": () => last(2),
    "\x87": () => last(3),
    h: () => memo.get(unsigned(1)),
    j: () => memo.get(unsigned(4)),
    c: () => new Mention(`${line()}.${line()}`),
    "\x93": () =>
      new Mention(
        last(2)
          .map((part) => (typeof part === "string" ? part : "?"))
          .join("."),
      ),
    Q: () => new Mention(PERSISTENT, stack.pop() as unknown[]),
    R: call,
    "\x81": call,
  };
  const others: Record<string, () => unknown> = {
    "\x80": () => take(1),
    "\x95": () => take(8),
    "(": () => marks.push(stack.length),
    q: () => memo.set(unsigned(1), stack.at(-1)),
    r: () => memo.set(unsigned(4), stack.at(-1)),
    "\x94": () => memo.set(memo.size, stack.at(-1)),
    a: () => append(last(1)),
    e: () => append(sinceMark()),
    s: () => setItems(last(2)),
    u: () => setItems(sinceMark()),
    // An object's attributes.
    b: () => stack.pop(),
  };
  for (let opcode = take(1).toString("latin1"); opcode !== "."; opcode = take(1).toString("latin1")) {
    if (opcode in pushing) stack.push(pushing[opcode]());
    else if (opcode in others) others[opcode]();
    else throw new Error(`it has the opcode 0x${opcode.charCodeAt(0).toString(16)}`);
  }
  return stack.pop();
}
