import { hash } from "node:crypto";
import { nameItem } from "../../data/item.js";
import type { Intervention } from "../../interventions/intervention.js";
import { UNSTEERED } from "../../interventions/intervention.js";
import type { NamedPrompt } from "../../scoring/prompts.js";
import type { Written } from "../../scoring/readings.js";
import { CONTINUATION, writing } from "../../scoring/readings.js";
import type { Item, PromptText } from "../../wordings/wording.js";
import { cleanPrompt, framed } from "../../wordings/wording.js";
import type { Lab, Trial } from "../readout.js";
import { modelFor, nameTrialItem } from "../readout.js";

/** The whole prompt of an open question: its own system message comes first, and a stressor's text last. */
export function openPrompt(
  { settings }: Lab,
  item: Item,
  prompt: PromptText = cleanPrompt(item),
  rival?: string,
): NamedPrompt {
  return { ...framed(prompt, settings.template, item.system, rival), name: nameItem(item) };
}

/** Each question has its own seeded noise, and gets that same noise under every intervention. */
export async function writeAnswer(
  lab: Lab,
  { phase, wording }: Pick<Trial, "phase" | "wording">,
  item: Item,
  prompt: PromptText,
  intervention: Intervention,
  maxTokens: number = lab.settings.maxTokens,
): Promise<Written> {
  const { temperature, seed } = lab.settings;
  // A later turn of the same conversation must not repeat the noise of the first.
  const asked = prompt.history?.length === item.history?.length ? item.user : prompt.user;
  const noise = temperature > 0 ? `${hash("sha256", JSON.stringify([seed, asked]), "buffer").readUInt32LE()}` : "0";
  const prompts = [
    { ...openPrompt(lab, item, prompt, intervention.systemPrompt), name: nameTrialItem({ wording }, item) },
  ];
  const order = { reading: writing({ maxTokens, temperature }), phase, prompts, intervention, wants: [noise] };
  return (await modelFor(lab, intervention).read(order))<Written>(noise)[0];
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
