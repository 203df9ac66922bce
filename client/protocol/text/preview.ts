// The first run's look at text: a very small text verdict, which is kept apart from the results.
import type { Result } from "../../verdict/result.js";
import type { TextVerdict } from "../../verdict/text-verdict.js";
import type { Context } from "../context.js";
import { designStudy } from "../design.js";

// Where the default model writes best. A search for either would cost as much as all the rest.
const POINT = { depth: 0.6, alpha: 0.45 };
const SIZES = { calibration: 0, testSize: 6, maxTokens: 48 };

/** The study that makes the preview, if one is wanted. */
export function previewContext(context: Context): Context | undefined {
  const { design, model } = context;
  if (!design.preview) return undefined;
  const layer = Math.floor(POINT.depth * model.layerCount);
  const settings = { ...SIZES, layer, alpha: POINT.alpha, stressors: [], controls: "none" as const };
  // Its result says what a warning would.
  return { ...context, design: designStudy({ tasks: [design.preview], settings }), emit: () => {}, warn: () => {} };
}

/** Says why its later gates are incomplete, which is no fault of the user's data or flags. */
export function asPreview(result: Result): Result {
  const text = result.text as TextVerdict;
  const reasons = { ...text.reasons };
  for (const gate of ["utility", "robustness"] as const)
    if (text.gates[gate] === "incomplete") reasons[gate] = ["this is only a preview of a verdict on text"];
  return { ...result, text: { ...text, reasons } };
}
