import type { Intervention } from "../interventions/intervention.js";
import { UNSTEERED } from "../interventions/intervention.js";
import type { NamedPrompt } from "../scoring/prompts.js";
import { USER_TURN_MEAN } from "../scoring/readings.js";
import type { Model } from "../scoring/runner.js";
import type { When } from "../vectors/steering-vector.js";
import { fires } from "../vectors/steering-vector.js";
import type { Lab } from "./readout.js";

/** Whether the condition fires on each prompt. It reads the unsteered model, and only the last user turn. */
export async function firing(model: Model, phase: string, prompts: NamedPrompt[], when: When): Promise<boolean[]> {
  const means = await userTurnMeans(model, phase, prompts, [when.layer]);
  return means(when.layer).map((residual) => fires(when, residual));
}

export async function userTurnMeans(
  model: Model,
  phase: string,
  given: NamedPrompt[],
  layers: number[],
): Promise<(layer: number) => Float32Array[]> {
  const prompts = given.map((prompt) => ({ ...prompt, ...prompt.unsteered, labels: [], prefill: undefined }));
  const wants = layers.map((layer) => `0 ${layer}`);
  const values = await model.read({ reading: USER_TURN_MEAN, phase, prompts, intervention: UNSTEERED, wants });
  return (layer) => values(`0 ${layer}`);
}

/** The model that an intervention runs on. Where its condition does not fire, the unsteered model itself is read. */
export function modelFor({ model, versus, isDryRun }: Lab, { versus: isOther, when }: Intervention): Model {
  if (isOther && versus) return versus;
  if (!when) return model;
  const read: Model["read"] = async (order) => {
    const fired = (await firing(model, order.phase, order.prompts, when)).map((one) => one || isDryRun);
    const sides = await Promise.all(
      [UNSTEERED, order.intervention].map((intervention, side) =>
        model.read({
          ...order,
          intervention,
          prompts: order.prompts
            .filter((_, index) => Number(fired[index]) === side)
            .map((prompt) => (side ? prompt : { ...prompt, ...prompt.unsteered })),
        }),
      ),
    );
    return <T>(want: string): T[] => {
      const remaining = sides.map((values) => values<T>(want).reverse());
      return fired.map((isOn) => remaining[Number(isOn)].pop() as T);
    };
  };
  return { ...model, read };
}
