import { EigenvalueDecomposition, Matrix, solve } from "ml-matrix";
import { expect, test } from "vitest";
import { loadVector, saveVector } from "../../client/index.js";
import { steer } from "../../client/interventions/intervention.js";
import { toWire } from "../../client/interventions/to-wire.js";
import { distilGoals } from "../../client/vectors/methods/distil-goals.js";
import { reducedRankRidge } from "../../client/vectors/methods/reduced-rank-ridge.js";
import { bytesToFloats } from "../../proto/float32.js";
import { seeded } from "../models/tiny-checkpoint.js";
import { scratchFolder } from "../support/scratch.js";
import { encodeMatrices } from "../support/tensors.js";

const scratch = scratchFolder();
const load = (tensors, metadata = {}) =>
  loadVector(scratch.write("edit.safetensors", encodeMatrices(tensors, metadata)));
const BLOCK = {
  "2.down": [
    [1, 2, 3],
    [4, 5, 6],
  ],
  "2.up": [
    [7, 8],
    [9, 10],
    [11, 12],
  ],
};

test.each([undefined, "relu", "ReLU"])(
  "a low-rank file with the activation %s reaches the wire as written, also once saved",
  async (activation) => {
    const lower = { "0.down": [[1, 1, 1]], "0.up": [[2], [3], [4]], "0.bias": [5], "0.shift": [6, 7, 8] };
    const loaded = await load({ ...BLOCK, ...lower }, { activation });
    await saveVector(scratch.path("saved.safetensors"), loaded);
    for (const vector of [loaded, await loadVector(scratch.path("saved.safetensors"))]) {
      const { vectors, steerings } = toWire([steer(vector, 1.5, "response")], 3);
      const valuesOf = (index: number) => [...bytesToFloats(vectors[index])];
      const sent = steerings[0].map(({ layer, alpha, lowRank: { down, up, shift, bias, relu } }) => {
        return [layer, alpha, relu, ...[down, up, shift].map(valuesOf), bias];
      });
      // `up` travels transposed, and a block of a lower rank is padded with zeros.
      expect(sent).toEqual([
        [0, 1.5, Boolean(activation), [1, 1, 1, 0, 0, 0], [2, 3, 4, 0, 0, 0], [6, 7, 8], [5, 0]],
        [2, 1.5, Boolean(activation), [1, 2, 3, 4, 5, 6], [7, 9, 11, 8, 10, 12], [0, 0, 0], [0, 0]],
      ]);
    }
  },
);

test.each([
  [{ "2.up": BLOCK["2.down"] }, {}, "2.up must have the shape [width, rank], with a rank from 1 to 256, got [2, 3]"],
  [{ "1.up": BLOCK["2.up"] }, {}, "1.down must have the shape [rank, width], with a rank from 1 to 256, got none"],
  [{ "2.bias": [1, 2, 3] }, {}, "2.bias must have the shape [rank]"],
  [{ "2.shift": [1, 2] }, {}, "2.shift must have the shape [width]"],
  [{ "3.down": [[1, 2]], "3.up": [[1], [2]] }, {}, "3.down must have 3 columns, got 2"],
  [{ "2.gate": [1] }, {}, "has only N.down, N.up, N.bias and N.shift"],
  [{ "2.bias": [1, Number.NaN] }, {}, "finite"],
  [{}, { activation: "gelu" }, 'activation must be "relu" or absent, got "gelu"'],
])("a bad low-rank file is refused: case %#", async (tensors, metadata, message) => {
  await expect(load({ ...BLOCK, ...tensors }, metadata)).rejects.toThrow(message);
});

test("the fit agrees with a direct ridge solve, cut to its top components", () => {
  const [rows, width, rank, ridge] = [120, 24, 3, 2];
  const random = (name: string, height: number, across: number) =>
    Matrix.from1DArray(height, across, [...seeded(name, [height, across])]);
  const x = random("x", rows, width).mul(10).add(3);
  // Four directions of falling strength, of which the fit must keep three, and some noise.
  const truth = random("in", width, 4)
    .mmul(Matrix.diag([40, 30, 20, 5]))
    .mmul(random("out", 4, width));
  const y = x
    .mmul(truth)
    .add(random("noise", rows, width))
    .add(1);

  const [cx, cy] = [x, y].map((one) => one.clone().center("column"));
  const penalty = (ridge * cx.norm() ** 2) / rows;
  const fitted = cx.mmul(solve(cx.transpose().mmul(cx).add(Matrix.eye(width).mul(penalty)), cx.transpose().mmul(cy)));
  const { eigenvectorMatrix } = new EigenvalueDecomposition(fitted.transpose().mmul(fitted), { assumeSymmetric: true });
  const top = eigenvectorMatrix.subMatrix(0, width - 1, width - rank, width - 1);
  const wanted = fitted.mmul(top).mmul(top.transpose());

  const block = reducedRankRidge(...[x, y].map((one) => Float32Array.from(one.to1DArray())), width, rank, ridge);
  const [down, up] = [block.down, block.up].map((values) => Matrix.from1DArray(rank, width, [...values]));
  const got = x
    .mmul(down.transpose())
    .addRowVector([...block.bias])
    .mmul(up)
    .addRowVector([...block.shift]);
  expect(got.subRowVector(y.mean("column")).sub(wanted).norm() / wanted.norm()).toBeLessThan(0.02);
});

test("distil moves only the opposite answers' goals, by one shift, onto the mean over the wanted answers' tokens", () => {
  const answers = [
    [1, 10, 3, 10],
    [0, 0, 2, 4],
    [8, 40],
    [100, 100],
  ].map((tokens) => Float32Array.from(tokens));
  const goals = distilGoals(answers, ["wanted", "opposite", "wanted", "task"], 2);
  expect([...goals]).toEqual([1, 10, 3, 10, 3, 18, 5, 22, 8, 40, 100, 100]);
  expect([...answers[1]]).toEqual([0, 0, 2, 4]);
  expect([...distilGoals(answers.slice(2), ["wanted", "task"], 2)]).toEqual([8, 40, 100, 100]);
});
