import { PassThrough } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { range } from "../../client/base/numbers.js";
import { FloatReceiver } from "../../server/engine/float-receiver.js";
import { MOST_REMEMBERED_BYTES, StepPacker, StepUnpacker, unpackResult } from "../../server/engine/step-wire.js";

const shiftsWith = (vector, down = vector) => [{ vector, lowRank: { down, up: down, bias: [1] }, layer: 1 }];

function sendInTurn(steps) {
  const [packer, unpacker] = [new StepPacker(), new StepUnpacker()];
  const firstValues = ([{ vector, lowRank }]) => [vector[0], lowRank.down[0], lowRank.up[0]];
  return steps.map((lists) => {
    const packed = structuredClone(packer.pack({ edits: [], runs: lists.map((shifts) => ({ shifts })) }));
    expect(unpacker.unpack(packed).runs.map(({ shifts }) => firstValues(shifts))).toEqual(lists.map(firstValues));
    return packed;
  });
}

test("a matrix crosses once, and every step gets its own, also after the engine has forgotten some", () => {
  const [a, b, c] = range(3).map((index) => Float32Array.of(index));
  const large = new Float32Array(MOST_REMEMBERED_BYTES / 4).fill(9, 0, 1);
  const steps = [
    [shiftsWith(a, b), shiftsWith(a)],
    [shiftsWith(b, c)],
    [shiftsWith(large)],
    [shiftsWith(c, a)],
    [shiftsWith(a)],
  ];
  expect(sendInTurn(steps).map(({ newMatrices }) => newMatrices.length)).toEqual([2, 1, 1, 2, 0]);
});

test("the shifts of a lane that goes on are not sent again", () => {
  const [a, b, c] = range(3).map((index) => shiftsWith(Float32Array.of(index)));
  const sent = sendInTurn([[a, b], [c, b, a], [a], [b]]);
  expect(sent.map(({ step }) => step.runs.filter(({ shifts }) => Array.isArray(shifts)).length)).toEqual([2, 1, 0, 1]);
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
  const result = { clean: true, readings, spans: [{ sums: [], rows: [], novel: 6 }], kept: [], novel: 7 };
  expect(unpackResult({ result, count: 0, width: 1 }, new Float32Array())).toEqual(result);
});
