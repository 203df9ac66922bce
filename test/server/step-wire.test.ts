import { PassThrough } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { range } from "../../client/base/numbers.js";
import { FloatReceiver } from "../../server/engine/float-receiver.js";
import { MOST_REMEMBERED_ROWS, StepPacker, StepUnpacker, unpackResult } from "../../server/engine/step-wire.js";

const stepWith = (vectors) => ({
  edits: [],
  depth: 4,
  runs: vectors.map((vector) => ({ shifts: [{ vector, layer: 1, alpha: 2, from: 3 }], entry: [vector] })),
});

test("a vector crosses once, and every step gets its own vectors, also after the engine has forgotten some", () => {
  const vectors = range(MOST_REMEMBERED_ROWS + 1).map((index) => Float32Array.of(index));
  const [packer, unpacker] = [new StepPacker(), new StepUnpacker()];
  const uses = [[0, 1, 0], [1, 2], range(vectors.length), [4, 5], [5]];
  const sent = uses.map((used) => {
    const packed = structuredClone(packer.pack(stepWith(used.map((index) => vectors[index]))));
    const { runs } = unpacker.unpack(packed);
    expect(runs.map(({ shifts, entry }) => [shifts[0].vector[0], entry[0][0]])).toEqual(used.map((i) => [i, i]));
    return packed.newRows.length;
  });
  expect(sent).toEqual([2, 1, vectors.length - 3, 2, 0]);
});

test("blocks of floats arrive whole and in order, however the stream is cut", async () => {
  const blocks = fc.array(fc.float32Array({ maxLength: 6, noNaN: true }), { maxLength: 5 });
  const property = fc.asyncProperty(blocks, fc.integer({ min: 1, max: 30 }), async (blocks, cut) => {
    const stream = new PassThrough();
    const receiver = new FloatReceiver(stream);
    const bytes = Buffer.concat(blocks.map(({ buffer }) => Buffer.from(buffer)));
    for (let start = 0; start < bytes.length; start += cut) stream.write(bytes.subarray(start, start + cut));
    stream.end(Buffer.alloc(3));
    const taken = await Promise.all([...blocks.map(({ length }) => receiver.take(length)), receiver.take(1)]);
    expect(taken).toEqual([...blocks, undefined]);
  });
  await fc.assert(property, { seed: 1 });
});

test("a field that the wire does not know crosses it, both ways", () => {
  const shift = { vector: Float32Array.of(1), novel: 1 };
  const step = { edits: [], novel: 2, runs: [{ shifts: [shift], read: { novel: 3 }, novel: 4 }] };
  expect(new StepUnpacker().unpack(structuredClone(new StepPacker().pack(step)))).toEqual(step);
  const readings = [{ residuals: [], novel: 5 }];
  const result = { clean: true, readings, spans: [{ sums: [], novel: 6 }], kept: [], novel: 7 };
  expect(unpackResult({ result, count: 0, width: 1 }, new Float32Array())).toEqual(result);
});
