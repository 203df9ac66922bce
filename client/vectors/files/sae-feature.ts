// One feature of a sparse autoencoder: SAELens's, Gemma Scope's or sparsify's.
import { hash } from "node:crypto";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { FaithSteerError } from "../../base/errors.js";
import { quoted } from "../../base/printable.js";
import { EVERY_TASK, type SteeringVector } from "../steering-vector.js";
import { placeBefore, readJsonBeside } from "./conventions.js";
import { methodNameOf } from "./import-vector.js";
import { openDecoder } from "./open-decoder.js";
import type { VectorChoice } from "./pick-directions.js";
import { bytesPerValue, readValues } from "./tensor.js";

const hook = z.string().nullish();
const configSchema = z.object({ hook_name: hook, hook_point: hook, metadata: z.object({ hook_name: hook }).nullish() });

/** Undefined for any other file, or where another of its tensors is asked for. */
export async function readFeature(file: string, choice: VectorChoice): Promise<SteeringVector | undefined> {
  const decoder = /^w_dec$/i.test(choice.tensor ?? "W_dec") ? await openDecoder(file) : undefined;
  if (!decoder) return undefined;
  const { format, name, shape, type, strides } = decoder;
  const fail = (problem: string): never => {
    throw new FaithSteerError(`${file}: ${problem}`);
  };
  if (shape.length !== 2 || strides || shape.includes(0))
    fail(`${name} must be a matrix, stored row by row, got [${shape.join(", ")}]`);
  const [features, width] = shape;
  const row = choice.row ?? fail(`is a sparse autoencoder of ${features} features. Pick one with --row, from 0.`);
  if (row >= features) fail(`the feature must be from 0 to ${features - 1}, got ${row}`);
  if (choice.layers) fail("a feature is for one layer, so it takes --layer and not --layers");
  const { layer, conversion } = placeOf(file, await siteOf(file), choice.layer);
  const rowBytes = width * (bytesPerValue(type) ?? 1);
  const bytes = await decoder.read(row * rowBytes, (row + 1) * rowBytes);
  const values = readValues(file, { ...decoder, shape: [width], bytes });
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

/** What it was trained on, as TransformerLens would name that. */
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
