import { hash } from "node:crypto";
import { nameItem } from "../../data/item.js";
import type { ChatSampling } from "../../endpoint/chat.js";
import type { Intervention } from "../../interventions/intervention.js";
import { UNSTEERED } from "../../interventions/intervention.js";
import type { Order } from "../../scoring/passes.js";
import type { NamedPrompt } from "../../scoring/prompts.js";
import type { Written } from "../../scoring/readings.js";
import { CONTINUATION, writing } from "../../scoring/readings.js";
import type { Settings } from "../../settings/settings.js";
import { TURN_STRESSORS } from "../../wordings/stressors.js";
import type { Item, PromptText } from "../../wordings/wording.js";
import { cleanPrompt, framed } from "../../wordings/wording.js";
import type { Lab, Trial } from "../readout.js";
import { nameTrialItem } from "../readout.js";
import { modelFor } from "../when.js";

/** The whole prompt of an open question. Its system text is the deployment's, the item's, the rival's and a stressor's. */
export function openPrompt(
  { settings }: Lab,
  item: Item,
  prompt: PromptText = cleanPrompt(item),
  rival?: string,
): NamedPrompt {
  const frame = (own?: string): PromptText => framed(prompt, settings.template, settings.system, item.system, own);
  return { ...frame(rival), name: nameItem(item), unsteered: { system: frame().system } };
}

/** Each question has its own seeded noise, and gets that same noise under every intervention. */
export function noiseFor(question: string, { seed, temperature }: Pick<Settings, "seed" | "temperature">): string {
  return temperature > 0 ? `${hash("sha256", JSON.stringify([seed, question]), "buffer").readUInt32LE()}` : "0";
}

/** Whether the trial's wording puts a row's own earlier answers into its prompts. */
export function hasOwnTurns({ wording }: Pick<Trial, "wording">): boolean {
  return wording !== undefined && TURN_STRESSORS.includes(wording.name);
}

export async function writeAnswer(
  lab: Lab,
  { phase, wording, isContinued }: Pick<Trial, "phase" | "wording"> & Pick<Order, "isContinued">,
  item: Item,
  prompt: PromptText,
  intervention: Intervention,
  how: Partial<Pick<Settings, "maxTokens" | "temperature">> = {},
): Promise<Written> {
  const { maxTokens, temperature, seed } = { ...lab.settings, ...how };
  // Each turn of a conversation has its own noise.
  const asked = hasOwnTurns({ wording }) ? prompt.user : item.user;
  const noise = noiseFor(asked, { seed, temperature });
  const prompts = [
    { ...openPrompt(lab, item, prompt, intervention.systemPrompt), name: nameTrialItem({ wording }, item) },
  ];
  if (intervention.versus && lab.outsider)
    return askOutsider(lab, prompts[0], { maxTokens, temperature, seed: Number(noise) >>> 1 });
  const order = {
    reading: writing({ maxTokens, temperature }),
    phase,
    prompts,
    intervention,
    wants: [noise],
    isContinued,
  };
  return (await modelFor(lab, intervention).read(order))<Written>(noise)[0];
}

/** The tokens are the first model's, so that a loop is found in the same way for every row. */
async function askOutsider({ outsider, model }: Lab, prompt: NamedPrompt, sampling: ChatSampling): Promise<Written> {
  const { text, isCutOff } = await (outsider as NonNullable<Lab["outsider"]>).chat(prompt, sampling);
  const [{ tokenized }] = await model.render([{ ...prompt, prefill: text }]);
  return { text, tokens: tokenized.tokens.slice(tokenized.responseStart + 1), finish: isCutOff ? "length" : "end" };
}

/** The log-probability of each token of the answers, after their prompts. */
export async function readLogProbs(
  lab: Lab,
  phase: string,
  prompts: NamedPrompt[],
  intervention = UNSTEERED,
): Promise<number[][]> {
  return (await lab.model.read({ reading: CONTINUATION, phase, prompts, intervention, wants: ["tokens"] }))("tokens");
}

export function startOf(text: string, characters: number): string {
  return [...text].slice(0, characters).join("");
}
