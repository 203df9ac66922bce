import type { Config } from "./config.js";

/** One tensor of a checkpoint, and what it becomes. */
export interface TensorRule {
  /** Its name in the checkpoint, less the leading `model.` or `transformer.`. */
  source: string;
  /** Rules with one target, such as a block's experts, are stacked in their order. */
  target: string;
  /** Its shape in the checkpoint. */
  shape: number[];
  /** GPT-2 stores its matrices input first. */
  transpose?: boolean;
  /** Where a row or a column of the result lies in the checkpoint. */
  sourceRow?(row: number): number;
  sourceColumn?(column: number): number;
  map?(value: number): number;
  /** A matrix that stays in f32 at any precision, as vectors do. */
  exact?: boolean;
}

export function weight(source: string, target: string, ...shape: number[]): TensorRule {
  return { source: `${source}.weight`, target: `${target}.weight`, shape };
}

export function bias(source: string, target: string, size: number): TensorRule {
  return { source: `${source}.bias`, target: `${target}.bias`, shape: [size] };
}

export function outputRule(config: Config): TensorRule {
  return weight("lm_head", "output", config.vocab_size, config.hidden_size);
}

export function inEveryBlock(config: Config, prefix: string, block: (layer: number) => TensorRule[]): TensorRule[] {
  return Array.from({ length: config.num_hidden_layers }, (_, layer) =>
    block(layer).map((rule) => ({
      ...rule,
      source: `${prefix}.${layer}.${rule.source}`,
      target: `blk.${layer}.${rule.target}`,
    })),
  ).flat();
}
