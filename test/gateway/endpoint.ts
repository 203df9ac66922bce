import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { afterAll, beforeAll } from "vitest";
import { saveVector } from "../../client/index.js";
import { loadServedVectors, startGateway } from "../../gateway/index.js";
import { seeded } from "../models/tiny-checkpoint.js";
import { readMetrics } from "../support/metrics.js";
import { sharedPath } from "../support/shared.js";
import { SMALL_MODEL, startTestServer } from "../support/test-server.js";
import { TINY_WIDTH, tinyModel } from "../support/tiny-server.js";
import { tokenizerFiles } from "../text/tiny-tokenizer.js";

/** A vector for the tiny model, strong enough to change what it writes. */
export function tinyVector(name: string, about = {}) {
  const values = seeded(name, [TINY_WIDTH]);
  return { task: "task", method: name, layer: 1, alpha: 8, positions: "response" as const, values, ...about };
}

/** A gateway on a free loopback port, and the official client of it. */
export async function openEndpoint(connect, files: string[] = [], options = {}) {
  const vectors = await loadServedVectors(files);
  const gateway = await startGateway({ host: "127.0.0.1", port: 0, metricsPort: 0, connect, vectors, ...options });
  return {
    ...gateway,
    openai: new OpenAI({ baseURL: gateway.url, apiKey: "unused", maxRetries: 0 }),
    metrics: () => readMetrics(gateway.metricsPort),
    post: (path: string, body, init = {}) => post(new URL(path, gateway.url), body, init),
  };
}

export function post(url, body, { headers, ...init } = {}) {
  const text = typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body);
  return fetch(url, {
    method: "POST",
    body: text,
    headers: { "content-type": "application/json", ...headers },
    ...init,
  });
}

/** The small real model, with the vector of shared/reference/text.json served as "joy". */
export function referenceEndpoint(file: string) {
  const started = {};
  beforeAll(async () => {
    started.reference = JSON.parse(readFileSync(sharedPath("reference/text.json"), "utf8"));
    const { layer, alpha, vector } = started.reference;
    await saveVector(file, { task: "joy", method: "caa", layer, alpha, values: Float32Array.from(vector) });
    started.server = await startTestServer({ model: SMALL_MODEL, precision: "f16" });
    Object.assign(started, await openEndpoint({ servers: [started.server.address] }, [`joy=${file}`]));
  });
  afterAll(async () => {
    await started.stop?.();
    await started.server?.stop();
  });
  return started;
}

const TEMPLATE =
  "{{ bos_token }}{% for message in messages %}<|head|>{{ message.role }}<|body|>\n\n{{ message.content }}<|end|>" +
  "{% endfor %}{% if add_generation_prompt %}<|head|>assistant<|body|>\n\n{% endif %}";

/** The tiny model with a template for whole conversations. Its end of turn has a logit of 0, so a greedy answer goes on. */
export function tinyChatModel() {
  const { added_tokens } = JSON.parse(tokenizerFiles("Llama 3")["tokenizer.json"]);
  const end = added_tokens.find(({ content }) => content === "<|end|>").id;
  const edit = (tensors) => tensors["lm_head.weight"].values.fill(0, end * TINY_WIDTH, (end + 1) * TINY_WIDTH);
  const tiny = tinyModel("llama", { edit });
  writeFileSync(join(tiny.model, "chat_template.jinja"), TEMPLATE);
  return tiny;
}

/** A request that lasts until it is dropped. */
export const ENDLESS = { model: "base", prompt: "On and on", temperature: 0, max_tokens: 8000, stream: true };
