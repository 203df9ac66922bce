// One feature of a sparse autoencoder: SAELens's, Gemma Scope's, sparsify's, or one that PyTorch saved.
import { hash } from "node:crypto";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { FaithSteerError } from "../../base/errors.js";
import { quoted } from "../../base/printable.js";
import { EVERY_TASK, type SteeringVector } from "../steering-vector.js";
import { placeBefore, readJsonBeside } from "./conventions.js";
import { methodNameOf } from "./import-vector.js";
import { type LargeFile, type LargeTensor, readEvery, withLargeFile } from "./large-tensors.js";
import type { VectorChoice } from "./pick-directions.js";
import { bytesPerValue, readValues, stridesOf } from "./tensor.js";

const hook = z.string().nullish();
const configSchema = z.object({ hook_name: hook, hook_point: hook, metadata: z.object({ hook_name: hook }).nullish() });

// Far wider than any model.
const MOST_WIDTH = 1 << 20;
const DECODER = /(^|\.)(w_dec|decoder\.weight)$/i;
const ONE_FOR_EACH_FEATURE = /(^|\.)(b_enc|encoder\.bias|latent_bias|encoder\.weight)$/i;

/** Returns undefined if the file is not an autoencoder, or if `choice` asks for another of its tensors. */
export function readFeature(file: string, choice: VectorChoice): Promise<SteeringVector | undefined> {
  return withLargeFile(file, async (opened) => {
    const isAsked = (name: string): boolean => name.toLowerCase() === (choice.tensor ?? name).toLowerCase();
    const decoders = opened.tensors.filter(({ name }) => DECODER.test(name) && isAsked(name));
    return decoders.length === 1 ? featureOf(file, opened, decoders[0], choice) : undefined;
  });
}

/**
 * The axis of the decoder that counts the features. `W_dec` has them in rows, and `decoder.weight` is a PyTorch linear
 * layer, which has them in columns. Where the encoder's size shows that a file differs from that, the size decides.
 */
function featureAxis({ name, shape }: LargeTensor, tensors: LargeTensor[]): number {
  const usual = /w_dec$/i.test(name) ? 0 : 1;
  const counts = tensors.filter((tensor) => ONE_FOR_EACH_FEATURE.test(tensor.name)).map((tensor) => tensor.shape[0]);
  return counts.length > 0 && counts.every((count) => count !== shape[usual] && count === shape[1 - usual])
    ? 1 - usual
    : usual;
}

async function featureOf(
  file: string,
  { format, tensors }: LargeFile,
  decoder: LargeTensor,
  choice: VectorChoice,
): Promise<SteeringVector> {
  const { name, shape, type, bigEndian } = decoder;
  const fail = (problem: string): never => {
    throw new FaithSteerError(`${file}: ${problem}`);
  };
  if (shape.length !== 2 || shape.includes(0)) fail(`${name} must be a matrix, got the shape [${shape.join(", ")}]`);
  const axis = featureAxis(decoder, tensors);
  const [features, width] = [shape[axis], shape[1 - axis]];
  if (width > MOST_WIDTH) fail(`a feature must have at most ${MOST_WIDTH} values, got ${width}`);
  const row = choice.row ?? fail(`is a sparse autoencoder of ${features} features. Pick one with --row, from 0.`);
  if (row >= features) fail(`the feature must be from 0 to ${features - 1}, got ${row}`);
  if (choice.layers) fail("a feature is for one layer, so it takes --layer and not --layers");
  const { layer, conversion } = placeOf(file, await siteOf(file), choice.layer);
  const strides = stridesOf(decoder);
  const size = bytesPerValue(type) ?? 1;
  const bytes = await readEvery(decoder, { first: row * strides[axis], step: strides[1 - axis], count: width, size });
  const values = readValues(file, { name, type, bigEndian, shape: [width], bytes });
  if (values.every((value) => value === 0)) fail(`feature ${row} is all zeros, so it would steer nothing`);
  const origin = { file, sha256: hash("sha256", bytes), format, tensor: name, row, conversion };
  return {
    task: EVERY_TASK,
    method: choice.tensor ? methodNameOf(file, format) : `feature-${row}`,
    layer,
    values,
    origin,
  };
}

/** The activations that the autoencoder was trained on, by their name in TransformerLens. */
async function siteOf(file: string): Promise<string | undefined> {
  const path = resolve(file).replaceAll("\\", "/");
  const config = await readJsonBeside(join(dirname(file), "cfg.json"), configSchema);
  const named = config?.metadata?.hook_name ?? config?.hook_name ?? config?.hook_point;
  if (named) return named;
  const [, block, part] = /(?:^|\.)(?:layers|h)\.(\d+)(\..+)?$/.exec(basename(dirname(path))) ?? [];
  if (config && block) return `blocks.${block}${part ?? ".hook_resid_post"}`;
  const [, site, layer] = /gemma-scope[^/]*-(res|mlp|att)\b.*\/layer_(\d+)\//.exec(path) ?? [];
  return site && `blocks.${layer}.${site === "res" ? "hook_resid_post" : site}`;
}

function placeOf(file: string, site: string | undefined, given?: number): { layer: number; conversion?: string } {
  const [, block, side] = /^blocks\.(\d+)\.hook_resid_(pre|post)$/.exec(site ?? "") ?? [];
  if (block) {
    const said = `its features are of the ${side === "pre" ? "input" : "output"} of block ${block}`;
    return placeBefore(file, Number(block) + Number(side === "post"), said, given);
  }
  const doubt = site ? `Its features are of ${quoted(site)}, which is not a block's output.` : undefined;
  if (given !== undefined)
    return { layer: given, conversion: doubt && `${doubt} It is used at layer ${given}, as asked.` };
  throw new FaithSteerError(
    `${file}: ${doubt ?? "neither a cfg.json nor its path says where it was trained."} Give --layer: the block, from 0, whose output it steers.`,
  );
}
