import type { Config, Metadata, RawConfig } from "./config.js";
import type { RopeSupport } from "./rope.js";
import type { TensorRule } from "./tensor-rule.js";

/** A row of the table of families. */
export interface Family extends RopeSupport {
  /** llama.cpp's name for it. */
  architecture: string;
  /** What Transformers assumes for a field that a config leaves out. */
  defaults: RawConfig;
  /** Fields for which llama.cpp has no setting, each with the values whose behaviour it implements. */
  fixed: Record<string, unknown[]>;
  layout(config: Config): TensorRule[];
  metadata?(config: Config): Metadata;
  /** Brings a config of another shape into Llama's. */
  adapt?(config: RawConfig): RawConfig;
}
