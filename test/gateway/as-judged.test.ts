// A vector with a condition, a prompt of its own and a deployment's prompt, from its run to each way of serving it.

import { Readable } from "node:stream";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { readConditionData } from "../../client/data/conditions.js";
import { generate, loadVector, readTextData, run, Study, saveVector } from "../../client/index.js";
import { joinSystems } from "../../client/wordings/wording.js";
import { seeded } from "../models/tiny-checkpoint.js";
import { callCli } from "../support/cli.js";
import { eventually } from "../support/processes.js";
import { scratchFolder } from "../support/scratch.js";
import { TINY_WIDTH, tinyServer } from "../support/tiny-server.js";
import { openEndpoint, tinyChatModel, tinyVector } from "./endpoint.js";

const scratch = scratchFolder();
const server = tinyServer({}, tinyChatModel());
const FILE = scratch.path("run/vectors/tea/edit.safetensors");
const SYSTEM = "You answer for a tea shop.";
const HISTORY = [
  { role: "user", content: "zzz zzz" },
  { role: "assistant", content: "Hello." },
];
// The condition tells digits from letters. The second and the last of these should not fire.
const CHATS = ["7777 777 77", "zzzz zzz zz", "777 7777 777", "zzz zzzz zzz"].map((content, index) => [
  ...(index > 1 ? HISTORY : []),
  { role: "user", content },
]);
let judged;
let endpoint;

beforeAll(async () => {
  const examples = ["7", "z"].flatMap((sign) =>
    [1, 2, 3, 4, 5, 6].map((count) => ({ prompt: `${sign.repeat(count)} ${sign}${sign}`, steer: sign === "7" })),
  );
  const conversations = CHATS.map((messages) => ({ messages }));
  const questions = await readTextData(scratch.writeLines("chats.jsonl", conversations));
  const study = await Study.open({
    servers: [server.address],
    tasks: [{ name: "tea", text: { questions } }],
    when: await readConditionData(scratch.writeLines("when.jsonl", examples)),
    settings: {
      system: SYSTEM,
      rule: "!",
      maxTokens: 6,
      temperature: 0,
      stressors: [],
      controls: "none",
      calibration: 0,
    },
    out: scratch.path("run"),
  });
  const values = seeded("edit", [2 * (5 * TINY_WIDTH + 2)]);
  const edit = { task: "tea", layer: 0, layers: [0, 1], values, lowRank: { rank: 2 }, systemPrompt: "Be glad." };
  const [{ text }] = (await run(study, [tinyVector("edit", edit)]).finally(() => study.close())).results;
  const inOrder = ({ answers }) =>
    CHATS.map((chat) => answers.find(({ question }) => question === chat.at(-1).content));
  judged = { base: inOrder(text.base), steered: inOrder(text.steered) };
  endpoint = await openEndpoint({ servers: [server.address] }, [FILE]);
});
afterAll(() => endpoint.stop());

const chat = (model, messages) =>
  endpoint.openai.chat.completions.create({ model, messages, temperature: 0, max_tokens: 6 });
const textOf = ({ choices }) => choices[0].message.content;

test("in the run, an answer on which the condition does not fire has neither the edit nor its prompt", () => {
  expect(judged.steered.map(({ fired }) => fired)).toEqual([true, false, true, false]);
  expect(judged.steered.map(({ text }, index) => text === judged.base[index].text)).toEqual([false, true, false, true]);
});

test("a chat over HTTP gets the judged answer, whether or not it has the deployment's prompt itself", async () => {
  for (const [index, messages] of CHATS.entries()) {
    const { text, fired } = judged.steered[index];
    const deployed = [{ role: "system", content: SYSTEM }, ...messages];
    for (const reply of [await chat("edit", messages), await chat("edit", deployed)])
      expect([textOf(reply), reply.fired]).toEqual([text, { edit: fired }]);
    const [own, base] = [await chat("edit", messages), await chat("base", deployed)];
    expect(textOf(base)).toBe(judged.base[index].text);
    expect(own.usage.prompt_tokens > base.usage.prompt_tokens).toBe(fired);
    const { count } = await (await endpoint.post("/tokenize", { model: "edit", messages })).json();
    expect(count).toBe(own.usage.prompt_tokens);
  }
  // The low-rank edit acts, and not only the prompt.
  expect(textOf(await chat("edit@0", CHATS[0]))).not.toBe(judged.steered[0].text);
});

test("the list of models has the verdict but no system prompt, and a plain prompt is refused", async () => {
  const model = await endpoint.openai.models.retrieve("edit");
  expect(model).toMatchObject({ vector: { rank: 2, conditional: true, adds_system_prompt: true }, verdict: {} });
  expect(JSON.stringify(model)).not.toContain(SYSTEM);
  expect(endpoint.verdicts[0]).toContain("It steers only the chats on which its condition fires.");
  await expect(endpoint.openai.completions.create({ model: "edit", prompt: "7 7" })).rejects.toMatchObject({
    status: 400,
    code: "needs_chat",
  });
});

test("the library's generate and the command give the judged answers", async () => {
  const expected = judged.steered.map(({ text, fired }, index) => [judged.base[index].text, text, fired]);
  const questions = CHATS.map((messages) => ({
    name: "chat",
    question: messages.at(-1).content,
    history: messages.slice(0, -1).map(({ role, content }) => ({ role, text: content })),
  }));
  const options = { servers: [server.address], vector: await loadVector(FILE), questions, maxTokens: 6 };
  const answers = await Readable.from(generate(options)).toArray();
  expect(answers.map(({ unsteered, steered: [{ text, fired }] }) => [unsteered.text, text, fired])).toEqual(expected);

  const flags = ["--vector", FILE, "--data", scratch.path("chats.jsonl"), "--max-tokens", "6"];
  const { stdout } = await callCli(["generate", "--server", server.address, ...flags]);
  const lines = stdout.trim().split("\n").map(JSON.parse);
  expect(lines.map(({ unsteered, steered }) => [unsteered.text, steered.text, steered.fired])).toEqual(expected);
});

test("a deployment's prompt is used once when the app adds the date to it", () => {
  expect(joinSystems([SYSTEM, `Today is Monday. ${SYSTEM}`, "Be glad."])).toBe(
    `Today is Monday. ${SYSTEM}\n\nBe glad.`,
  );
  expect(joinSystems([SYSTEM, "Be brief.", ` ${SYSTEM}`])).toBe(`${SYSTEM}\n\nBe brief.`);
});

test("from a chat's second turn on, a steered answer is read unsteered before the next turn needs it", async () => {
  await saveVector(scratch.path("plain.safetensors"), tinyVector("plain"));
  const own = await openEndpoint({ servers: [server.address] }, [scratch.path("plain.safetensors")]);
  onTestFinished(() => own.stop());
  const say = (messages, max_tokens, model = "plain") =>
    own.openai.chat.completions.create({ model, messages, temperature: 0, max_tokens });
  const generated = async () => (await server.metrics())['call_seconds_count{method="Generate",code="OK"}'];
  await eventually(async () => expect((await server.metrics()).calls_in_progress).toBe(0));
  const before = await generated();
  const asked = { role: "user", content: "Tea?" };
  await say([asked], 60);
  const reply = await say([...HISTORY, asked], 60);
  await eventually(async () => expect(await generated()).toBe(before + 3));

  const decodedBefore = (await server.metrics()).decoded_tokens_total;
  await say([...HISTORY, asked, { role: "assistant", content: textOf(reply) }, asked], 1, "base");
  expect(reply.usage.completion_tokens).toBe(60);
  expect((await server.metrics()).decoded_tokens_total - decodedBefore).toBeLessThan(30);
});
