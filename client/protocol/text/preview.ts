// The first run's look at text: a very small text verdict, which is kept apart from the results.
import { PROTOCOL } from "../../../proto/conventions.js";
import type { Context } from "../context.js";
import { designStudy } from "../design.js";

// Where a search mostly ends, and one would cost as much as all the rest.
const DEPTH = 0.6;
const SIZES = { calibration: 2, testSize: 3, maxTokens: 32 };

/** The study that makes the preview, if one is wanted and the server can write it. */
export function previewContext(context: Context): Context | undefined {
  const { design, model } = context;
  if (!design.preview || model.protocol < PROTOCOL) return undefined;
  const layer = Math.floor(DEPTH * model.layerCount);
  const settings = { ...SIZES, layer, stressors: [], controls: "none" as const };
  // Its result says what a warning would.
  return { ...context, design: designStudy({ tasks: [design.preview], settings }), emit: () => {}, warn: () => {} };
}
