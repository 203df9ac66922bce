import { bytesToFloats, floatsToBytes } from "../../proto/float32.js";
import { type DeepPartial, Part, SpanOutput, type TextPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Attempt } from "../connection/connection.js";
import { shownDirection } from "../vectors/shown-direction.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import { joinSystems } from "../wordings/wording.js";

export interface Projections {
  /** The block whose output was read. */
  layer: number;
  /** What the tokens were projected on, in words. */
  direction: string;
  /** Each token of the answer, with h·v/‖v‖. Their texts join to give the answer. */
  tokens: { text: string; value: number }[];
}

/**
 * Projects each token of a prompt's prefill on the vector's direction. The unsteered model reads it, under the vector's
 * deployment prompt, so the values show what the text carries, and not the push that may have written it.
 */
export function readProjections(vector: SteeringVector, prompt: DeepPartial<TextPrompt>): Attempt<Projections> {
  const { layer, values, meaning } = shownDirection(vector);
  const request = {
    prompts: [{ text: { ...prompt, system: joinSystems([vector.system, prompt.system]) } }],
    layers: [layer],
    vectors: [floatsToBytes(values)],
    span: { part: Part.PART_ANSWER, output: SpanOutput.SPAN_OUTPUT_PROJECTIONS, directions: [0] },
  };
  return async (client, options) => {
    let tokens: Projections["tokens"] = [];
    for await (const { activations, tokenTexts } of client.capture(request, options)) {
      const along = bytesToFloats(activations[0].projections[0]);
      tokens = tokenTexts.map((text, index) => ({ text, value: along[index] }));
    }
    return { layer, direction: meaning, tokens };
  };
}
