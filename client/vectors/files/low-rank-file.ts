// A low-rank edit in the form that other tools read and write: N.down, N.up, N.bias and N.shift for each block N.

import { transposed } from "../../base/algebra.js";
import { FaithSteerError } from "../../base/errors.js";
import { quoted } from "../../base/printable.js";
import { groupBy } from "../../base/records.js";
import type { Directions } from "../layers.js";
import { joinLayers } from "../layers.js";
import type { Block, LowRank } from "../low-rank.js";
import { packBlock } from "../low-rank.js";
import type { VectorChoice } from "./pick-directions.js";
import { pickLayers } from "./pick-directions.js";
import type { StoredTensor } from "./tensor.js";
import { nameTensor, readValues } from "./tensor.js";
import type { TensorFile } from "./tensor-file.js";

const NAME = /^(\d+)\.(down|up|bias|shift)$/;
const MOST_RANK = 256;

/** Undefined if the file is not of that form. Blocks of a lower rank than the others are padded with zeros. */
export function importLowRank(
  { file, tensors, metadata }: TensorFile,
  choice: VectorChoice,
): (Directions & { lowRank: LowRank }) | undefined {
  if (choice.tensor !== undefined || !tensors.some(({ name }) => /^\d+\.(down|up)$/.test(name))) return undefined;
  const stray = tensors.find(({ name }) => !NAME.test(name));
  if (stray)
    throw new FaithSteerError(`${nameTensor(file, stray)}: a low-rank edit has only N.down, N.up, N.bias and N.shift`);
  const activation = metadata?.activation?.toLowerCase();
  if (activation !== undefined && activation !== "relu")
    throw new FaithSteerError(`${file}: activation must be "relu" or absent, got ${quoted(activation)}`);

  const blocks = groupBy(tensors, ({ name }) => [Number.parseInt(name, 10)]).map((own) => {
    const layer = Number.parseInt(own[0].name, 10);
    const find = (part: string): StoredTensor | undefined => own.find(({ name }) => name.endsWith(part));
    const [rank, width] = find("down")?.shape ?? [];
    const read = (part: keyof Block, shape: number[]): Float32Array => {
      const tensor = find(part);
      if (!tensor && shape.length === 1) return new Float32Array(shape[0]);
      if (tensor && `${tensor.shape}` === `${shape}` && rank >= 1 && rank <= MOST_RANK) return readValues(file, tensor);
      const wanted = { down: "rank, width", up: "width, rank", bias: "rank", shift: "width" }[part];
      const got = tensor ? `[${tensor.shape.join(", ")}]` : "none";
      throw new FaithSteerError(
        `${file}: ${layer}.${part} must have the shape [${wanted}], with a rank from 1 to ${MOST_RANK}, got ${got}`,
      );
    };
    const [down, up] = [read("down", [rank, width]), transposed(read("up", [width, rank]), rank)];
    return { layer, rank, width, down, up, bias: read("bias", [rank]), shift: read("shift", [width]) };
  });
  const rank = Math.max(...blocks.map((block) => block.rank));
  const padded = (values: Float32Array, length: number): Float32Array =>
    Float32Array.from({ length }, (_, index) => values[index] ?? 0);
  const parts = blocks
    .sort((a, b) => a.layer - b.layer)
    .map(({ layer, width, shift, down, up, bias }) => {
      if (width !== blocks[0].width)
        throw new FaithSteerError(`${file}: ${layer}.down must have ${blocks[0].width} columns, got ${width}`);
      return {
        layer,
        values: packBlock({
          shift,
          up: padded(up, rank * width),
          down: padded(down, rank * width),
          bias: padded(bias, rank),
        }),
      };
    });
  return {
    ...joinLayers(pickLayers(file, parts, choice)),
    lowRank: { rank, relu: activation === "relu" || undefined },
  };
}
