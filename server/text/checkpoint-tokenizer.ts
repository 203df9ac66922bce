import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Tokenizer } from "@huggingface/tokenizers";
import { z } from "zod";
import { digestOf } from "../models/digest.js";
import { parseJson } from "../models/read-json.js";
import { StartupError } from "../startup-error.js";
import type { ModelTokenizer } from "./model-tokenizer.js";
import { unshielded } from "./shield.js";

const token = z.union([z.string(), z.object({ content: z.string() }).transform(({ content }) => content)]).nullish();
const settingsSchema = z.object({
  bos_token: token,
  eos_token: token,
  unk_token: token,
  pad_token: token,
  add_bos_token: z.boolean().nullish(),
  chat_template: z.union([z.string(), z.array(z.object({ name: z.string(), template: z.string() }))]).nullish(),
});
const endSchema = z.object({ eos_token_id: z.union([z.int(), z.array(z.int())]).nullish() });
type Settings = z.infer<typeof settingsSchema>;

/** Follows tokenizer.json as it is written, as the `tokenizers` library does. */
export function loadCheckpointTokenizer(folder: string): ModelTokenizer {
  const text = readFileSync(join(folder, "tokenizer.json"), "utf8");
  const tokenizer = buildTokenizer(text);
  const { add_bos_token, chat_template, ...named } = readSettings(folder);
  const specialTokens = Object.fromEntries(Object.entries(named).filter(([, content]) => content));
  const chatTemplate = findTemplate(folder, chat_template);
  const tokenize = (input: string): number[] => tokenizer.encode(input, { add_special_tokens: false }).ids;
  const endTokens = readEndTokens(folder);
  if (named.eos_token) endTokens.push(tokenize(named.eos_token).at(-1) as number);
  return {
    tokenize,
    turnMarkers: findTurnMarkers(tokenizer, chatTemplate ?? ""),
    textOf: (tokens) => tokenizer.decode(tokens, { clean_up_tokenization_spaces: false }),
    endsTurn: (id) => endTokens.includes(id),
    bos: findBos(tokenizer, add_bos_token, named.bos_token),
    chatTemplate,
    specialTokens: specialTokens as Record<string, string>,
    // Some models do not mark their turns' tokens as special.
    controlTokens: [...tokenizer.get_added_tokens_decoder().values()]
      .filter(({ content, special }) => special || (content.trim() && chatTemplate?.includes(content)))
      .map(({ content }) => content),
    digest: digestOf(text),
  };
}

function buildTokenizer(text: string): Tokenizer {
  try {
    return droppingShields(new Tokenizer(JSON.parse(text), {}));
  } catch (error) {
    throw new StartupError(`tokenizer.json cannot be loaded: ${(error as Error).message}`);
  }
}

/** The pre-tokenizer comes after the search for added tokens, so the shields can be removed there. */
function droppingShields(tokenizer: Tokenizer): Tokenizer {
  const split = tokenizer.pre_tokenizer ?? ((text: string) => [text]);
  const dropping = (text: string, options: object): string[] => split(unshielded(text), options);
  return Object.assign(tokenizer, { pre_tokenizer: dropping });
}

function findTurnMarkers(tokenizer: Tokenizer, template: string): string[] {
  const added = [...tokenizer.get_added_tokens_decoder().values()];
  return added
    .filter(({ content, normalized, lstrip }) => template.includes(content) && !normalized && !lstrip)
    .map(({ content }) => content)
    .filter((marker) => !added.some(({ content }) => content !== marker && content.includes(marker)));
}

function readSettings(folder: string): Settings {
  const settings: Settings = {};
  for (const name of ["special_tokens_map.json", "chat_template.json", "tokenizer_config.json"]) {
    const path = join(folder, name);
    if (!existsSync(path)) continue;
    const entries = Object.entries(parseJson(name, settingsSchema, readFileSync(path, "utf8")));
    Object.assign(settings, Object.fromEntries(entries.filter(([, value]) => value !== null)));
  }
  return settings;
}

/** A chat model's end of turn, such as Gemma's, may be named only in generation_config.json. */
function readEndTokens(folder: string): number[] {
  const names = ["config.json", "generation_config.json"].filter((name) => existsSync(join(folder, name)));
  const configs = names.map((name) => parseJson(name, endSchema, readFileSync(join(folder, name), "utf8")));
  return configs.flatMap(({ eos_token_id }) => eos_token_id ?? []);
}

/** `add_bos_token` decides where it is given. Llama 3 leaves it to the tokenizer's post-processor. */
function findBos(
  tokenizer: Tokenizer,
  addBos: Settings["add_bos_token"],
  content: Settings["bos_token"],
): number | undefined {
  if (addBos === false) return undefined;
  if (addBos && content) return tokenizer.token_to_id(content);
  const [bare, wrapped] = [false, true].map((add_special_tokens) => tokenizer.encode("a", { add_special_tokens }).ids);
  return wrapped[0] === bare[0] ? undefined : wrapped[0];
}

function findTemplate(folder: string, inline: Settings["chat_template"]): string | undefined {
  const path = join(folder, "chat_template.jinja");
  if (existsSync(path)) return readFileSync(path, "utf8");
  if (!Array.isArray(inline)) return inline ?? undefined;
  const chosen = inline.find(({ name }) => name === "default");
  if (chosen) return chosen.template;
  throw new StartupError(
    `tokenizer_config.json: chat_template has ${inline.map(({ name }) => name).join(", ")}, but none named default. ` +
      "Save the one to use as chat_template.jinja in the model's folder.",
  );
}
