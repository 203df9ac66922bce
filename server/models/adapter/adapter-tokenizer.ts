import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { cacheFolder } from "../../cache-folder.js";
import { createOnce } from "../create-once.js";
import { digestOf } from "../digest.js";
import { TOKENIZER_FILES } from "../model-files.js";
import { parseJson } from "../read-json.js";

const SETTINGS = "tokenizer_config.json";
const TEMPLATE_FILES = ["chat_template.jinja", "chat_template.json"];
const settingsSchema = z.looseObject({ chat_template: z.unknown().optional() });

type Files = Record<string, string>;

/** A folder with the adapter's tokenizer files, and the base model's for what the adapter does not have. */
export async function tokenizerFolder(baseFolder: string, adapterFolder: string): Promise<string> {
  const own = await readFiles(adapterFolder, TOKENIZER_FILES);
  if (Object.keys(own).length === 0) return baseFolder;
  const files = overlay(await readFiles(baseFolder, ["config.json", ...TOKENIZER_FILES]), own);
  const folder = join(cacheFolder(), "tokenizers", digestOf(files));
  const draft = `${folder}.partial`;
  await createOnce(folder, draft, async () => {
    await rm(draft, { recursive: true, force: true });
    await mkdir(draft);
    for (const [name, text] of Object.entries(files)) await writeFile(join(draft, name), text);
  });
  return folder;
}

/** Several files can hold the template or the special tokens, and none of the base model's may outrank the adapter's. */
function overlay(base: Files, own: Files): Files {
  const [baseSettings, ownSettings] = [base, own].map((files) =>
    parseJson(SETTINGS, settingsSchema, files[SETTINGS] ?? "{}"),
  );
  const hasTemplate = ownSettings.chat_template || TEMPLATE_FILES.some((name) => name in own);
  const outdone = [...(hasTemplate ? TEMPLATE_FILES : []), ...(SETTINGS in own ? ["special_tokens_map.json"] : [])];
  const { chat_template } = hasTemplate ? ownSettings : baseSettings;
  return {
    ...Object.fromEntries(Object.entries(base).filter(([name]) => !outdone.includes(name))),
    ...own,
    [SETTINGS]: JSON.stringify({ ...(SETTINGS in own ? ownSettings : baseSettings), chat_template }),
  };
}

async function readFiles(folder: string, names: string[]): Promise<Files> {
  const files: Files = {};
  for (const name of names)
    if (existsSync(join(folder, name))) files[name] = await readFile(join(folder, name), "utf8");
  return files;
}
