import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { getJson } from "../models/hub/api.js";
import { hubSettings } from "../models/hub/settings.js";
import { parseHubReference } from "../models/reference.js";
import { readGguf } from "./read-gguf.js";

/** The fields of a model card that state its licence. */
export type Licence = Partial<Record<(typeof FIELDS)[number], string>>;

const FIELDS = ["license", "license_name", "license_link"] as const;

/** From the model's card on the Hub or in its folder, or from its GGUF. It is empty if that cannot be read. */
export async function licenceOf(reference: string): Promise<Licence> {
  const card = await cardOf(reference).catch((): Record<string, unknown> => ({}));
  return Object.fromEntries(FIELDS.flatMap((name) => (card[name] ? [[name, `${card[name]}`]] : [])));
}

async function cardOf(reference: string): Promise<Record<string, unknown>> {
  const [onHub, hub] = [parseHubReference(reference), hubSettings(() => {})];
  if (onHub) {
    const path = `/api/models/${onHub.repo}/revision/${encodeURIComponent(onHub.revision)}`;
    return hub.offline ? {} : (await getJson(hub, path, z.object({ cardData: z.looseObject({}) }))).value.cardData;
  }
  const readme = join(reference, "README.md");
  if (existsSync(readme)) {
    const { parse } = await import("yaml");
    return Object(parse(/^\uFEFF?---\r?\n(.*?)\n---/s.exec(readFileSync(readme, "utf8"))?.[1] ?? ""));
  }
  const { metadata } = await readGguf(reference);
  return Object.fromEntries(FIELDS.map((name) => [name, metadata[`general.${name.replace("_", ".")}`]]));
}
