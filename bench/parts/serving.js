// Chats over HTTP: against llama.cpp's own server, and a late turn against the first.
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import OpenAI from "openai";
import { randomDirection } from "../../dist/client/base/algebra.js";
import { range, sum } from "../../dist/client/base/numbers.js";
import { saveVector } from "../../dist/client/index.js";
import { neutralQuestions } from "../../dist/client/suites/open-questions.js";
import { saveControlVector } from "../../dist/client/vectors/files/llama-cpp.js";
import { bakeGguf } from "../../dist/server/bake/bake-gguf.js";
import { BenchError } from "../bench-error.js";
import { interleave, summarise, timed } from "../measure.js";
import { against, printSection, withSpread } from "../report.js";
import { withLlamaServer } from "../sides/llama-server.js";
import { withServer } from "../sides/server.js";

const [CHATS, TURNS] = [16, 10];
const LONG_TASK = [{ role: "user", content: "Write a very long story about a lighthouse." }];
const POLL_MS = 100;

export async function serving(bench) {
  const vectors = await saveVectors(bench, CHATS, "all");
  const { flags } = await saveControlVector(join(bench.scratch, "control.gguf"), vectors[0]);
  // A bake that changes nothing gives the same weights, with the tokenizer that llama-server needs.
  const gguf = join(bench.scratch, "served.gguf");
  await (await bakeGguf(bench.prepared, { biases: new Map() }, { path: gguf, room: 1024 }, () => {})).seal({});

  const rates = async ({ url }) => {
    const rateOf = async (count, max_tokens) => {
      const write = ({ method }) => chat(url, { model: method, messages: LONG_TASK, max_tokens });
      const { seconds, value } = await timed(() => Promise.all(vectors.slice(0, count).map(write)));
      return sum(value.map(({ tokens }) => tokens)) / seconds;
    };
    // Both sides then find the prompts in their caches.
    await rateOf(CHATS, 1);
    return { one: await rateOf(1, bench.newTokens), many: await rateOf(CHATS, bench.newTokens) };
  };
  const sides = {
    FaithSteer: () => withChatServer(bench, vectors, rates),
    "llama-server": () => withLlamaServer(bench, ["--model", gguf, "--parallel", `${CHATS}`, ...flags], rates),
  };
  const samples = await interleave(sides, bench.repeats);
  const rowOf = (name, field, atLeast) => {
    const [ours, theirs] = Object.values(samples).map((side) => summarise(side, field));
    return [name, withSpread(ours), withSpread(theirs), ...against(ours.median / theirs.median, { atLeast })];
  };
  printSection(
    "Against llama-server",
    [
      ["Work", "FaithSteer's tokens a second", "llama-server's", "Ratio", "Target"],
      rowOf("One chat", "one", 0.95),
      rowOf(`${CHATS} chats`, "many", 1.5),
    ],
    `Up to ${bench.newTokens} tokens an answer. Each of FaithSteer's chats has its own vector, and llama-server has one for all.`,
  );
}

export async function turns(bench) {
  const vectors = await saveVectors(bench, 1, "response");
  const questions = neutralQuestions().map(({ user }) => ({ role: "user", content: user }));
  const waits = await withChatServer(bench, vectors, async ({ url, metric }) => {
    const answer = async (messages) => {
      const reply = await chat(url, { model: vectors[0].method, messages, max_tokens: bench.newTokens });
      // A person reads an answer before they go on, so the server has come to rest.
      do await setTimeout(POLL_MS);
      while ((await metric("running_sequences")) > 0);
      return reply;
    };
    // The first turn then finds the system text in the cache, as it does on a server that is in use.
    await answer(questions.splice(0, 1));
    const converse = async () => {
      const messages = [];
      const [opening, ...others] = questions.splice(0, TURNS - 1);
      // The last question is the first again, so that the two turns have as many new words to read.
      const seconds = [];
      for (const question of [opening, ...others, opening]) {
        const { text, firstSeconds } = await answer([...messages, question]);
        messages.push(question, { role: "assistant", content: text });
        seconds.push(firstSeconds);
      }
      return { first: seconds[0], last: seconds.at(-1) };
    };
    return (await interleave({ chat: converse }, bench.longRepeats)).chat;
  });
  const [first, last] = ["first", "last"].map((field) => summarise(waits, field));
  printSection(
    "Time to a chat's first token",
    [
      ["First turn, in seconds", `Turn ${TURNS}`, "Ratio", "Target"],
      [withSpread(first), withSpread(last), ...against(last.median / first.median, { atMost: 1.5 })],
    ],
    `The vector acts at response positions, and an answer has up to ${bench.newTokens} tokens.`,
  );
}

/** They are too weak to change the text, so every side writes as many tokens. */
function saveVectors({ info, scratch }, count, positions) {
  const save = async (index) => {
    const method = `${positions}-${index}`;
    const values = randomDirection(info.width, method);
    const vector = { task: "*", method, layer: info.layerCount >> 1, alpha: 0.1, positions, values };
    const file = join(scratch, `${method}.safetensors`);
    await saveVector(file, vector);
    return { ...vector, file };
  };
  return Promise.all(range(count).map(save));
}

function withChatServer(bench, vectors, use) {
  const serverFlags = ["--http-port=0", ...vectors.map(({ file }) => `--vector=${file}`)];
  return withServer({ ...bench, serverFlags }, use);
}

async function chat(baseURL, request) {
  const start = performance.now();
  const options = { temperature: 0, stream: true, stream_options: { include_usage: true } };
  const stream = await new OpenAI({ baseURL, apiKey: "unused" }).chat.completions.create({ ...request, ...options });
  const reply = { text: "" };
  for await (const { choices, usage } of stream) {
    reply.text += choices[0]?.delta.content ?? "";
    if (reply.text !== "") reply.firstSeconds ??= (performance.now() - start) / 1000;
    reply.tokens = usage?.completion_tokens ?? reply.tokens;
  }
  if (!reply.tokens) throw new BenchError(`${baseURL} wrote no tokens.`);
  return reply;
}
