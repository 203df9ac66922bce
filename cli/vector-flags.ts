import { Flags } from "@oclif/core";
import { inGroup } from "./flag-values.js";

const vectorHelp = {
  summary: "A vector to judge, ours or another tool's. May be repeated.",
  description: "It may be GGUF, safetensors, .npy, .npz, .pt or .svec.",
  helpValue: "FILE",
};

const layers = {
  summary: "Steer these of the file's layers together. Default for GGUF: all of them.",
  helpValue: "FIRST-LAST",
  exclusive: ["layer"],
};
const tensor = { summary: "Which of the file's tensors is the vector.", helpValue: "NAME" };
const row = { summary: "Which row of a matrix, or feature of a sparse autoencoder, from 0.", helpValue: "N" };

/** Which part of a vector file to take. */
export const choiceFlags = {
  layer: Flags.integer({ summary: "The block, from 0, whose output is steered. Default: the file's.", helpValue: "L" }),
  layers: Flags.string(layers),
  tensor: Flags.string(tensor),
  row: Flags.integer(row),
};

export const vectorFlags = inGroup("STEERING", {
  vector: Flags.string({ ...vectorHelp, multiple: true }),
  ...choiceFlags,
});
