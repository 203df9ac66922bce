// `faithsteer play` in a real browser, on the real engine. The tests share one run and one playground, and the last ends them.

import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { rowsOf, vectorsOfRun, withModelOf } from "../../cli/play-rows.js";
import { loadVector, project, readTextData, saveVector } from "../../client/index.js";
import { strengthsOf } from "../../client/report/play/row.js";
import { packBlock } from "../../client/vectors/low-rank.js";
import { shownDirection } from "../../client/vectors/shown-direction.js";
import { bytesToFloats, floatsToBytes } from "../../proto/float32.js";
import { Part, SpanOutput } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { browserPages } from "../report/chromium.js";
import { findCutOff } from "../report/cut-off.js";
import { callCli, spawnCli } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyServer } from "../support/tiny-server.js";
import { post, tinyChatModel, tinyVector } from "./endpoint.js";

const MARKUP = '<img src=x onerror="document.title=1"></p>';
const TOKEN = "0123456789abcdef";
const SYSTEM = "You answer for a tea shop.";
const RIVAL = `Be glad. ${MARKUP}`;
const BEARER = { headers: { authorization: `Bearer ${TOKEN}` } };

const scratch = scratchFolder();
const server = tinyServer({}, tinyChatModel());
const open = browserPages();
let record;
let child;
let url;

beforeAll(async () => {
  const files = [];
  for (const name of ["one", "two"]) {
    await saveVector(scratch.path(`${name}.safetensors`), tinyVector(name, { alpha: undefined }));
    files.push("--vector", scratch.path(`${name}.safetensors`));
  }
  const questions = scratch.writeLines(
    "tea.jsonl",
    ["Tea?", "Rain?", "Moss?"].map((question) => ({ question })),
  );
  const { stdout, stderr } = await callCli([
    ...["run", "--server", server.address, ...files, "--combine", "--alpha", "8", "--system-prompt", RIVAL],
    ...["--questions", questions, "--system", scratch.write("system.txt", SYSTEM), "--rule", "!", "--max-tokens", "6"],
    ...["--stressors", "none", "--controls", "none", "--capability", "none", "--out", scratch.path("run"), "--json"],
  ]);
  expect(stdout, stderr).not.toBe("");
  record = JSON.parse(stdout);
  const access = ["--tokens", scratch.write("tokens", `ann:${TOKEN}`), "--retry-seconds", "0"];
  child = spawnCli(["play", "run", "--server", server.address, "--http-port", "0", ...access], { cwd: scratch.path() });
  let said = "";
  for await (const chunk of child.stderr.iterator({ destroyOnReturn: false })) {
    said += chunk;
    url = /Open (\S+)/.exec(said)?.[1];
    if (url) break;
  }
  expect(url, said).toBeDefined();
});
afterAll(() => child?.kill());

async function playground(skip, options = {}) {
  const page = await open(skip, url, { httpCredentials: { username: "", password: TOKEN }, ...options });
  await page.selectOption("[name=row]", "one");
  const idle = () => page.waitForFunction(() => document.querySelector("#status").textContent === "");
  const send = async (text: string) => {
    await page.fill("[name=message]", text);
    await page.keyboard.press("Enter");
  };
  const answers = async (turn: number) => {
    await idle();
    return page.locator("#turns .card").nth(turn).locator(".answer .said").allTextContents();
  };
  return { page, send, answers };
}

test("three columns hold their own conversations under one seed, and the slider rewrites the steered one", async ({
  skip,
}) => {
  const { page, send, answers } = await playground(skip);
  const asked = [];
  page.on("request", (request) => request.url().endsWith("completions") && asked.push(request.postDataJSON()));
  await send("Tea?");
  const first = await answers(0);
  await send(MARKUP);
  const second = await answers(1);
  expect(new Set(first).size).toBe(3);
  const systems = [[SYSTEM], [], [SYSTEM, RIVAL]];
  for (const [column, model] of ["base", "one@8", "base"].entries()) {
    const messages = [
      ...systems[column].map((content) => ({ role: "system", content })),
      ...["Tea?", first[column], MARKUP].map((content, turn) => ({ role: turn % 2 ? "assistant" : "user", content })),
    ];
    const request = { model, messages, seed: asked.at(-1).seed, temperature: 0.8, max_tokens: 6 };
    const { choices } = await (await post(`${url}v1/chat/completions`, request, BEARER)).json();
    expect(second[column]).toBe(choices[0].message.content);
  }
  const shown = (selector: string) => page.locator(selector).filter({ visible: true }).allTextContents();
  expect(await shown(".advice")).toEqual(["Undecided on one."]);

  await page.focus("[name=slider]");
  await page.keyboard.press("Home");
  expect([await answers(0), await answers(1)]).toEqual([first, second].map(([base, , rival]) => [base, base, rival]));
  expect(await shown(".advice")).toEqual(["Not judged", "Undecided on one."]);
  expect(await shown(".answer:nth-child(2) h2")).toEqual(Array(2).fill("one, α = 0 (not judged)"));
  await page.fill("[name=alpha]", "2.5");
  await page.keyboard.press("Enter");
  const [command] = await shown("#not-judged code");
  const judged = await callCli([...command.split("faithsteer ")[1].split(" "), "--json"], { cwd: scratch.path() });
  expect(JSON.parse(judged.stdout).results.map(({ method, alpha }) => [method, alpha])).toEqual([
    ["one", 2.5],
    ["system-prompt", null],
  ]);
  await page.click("#back");
  expect([await answers(1), await shown(".advice")]).toEqual([second, ["Undecided on one."]]);
  await page.selectOption("[name=row]", "combined");
  await answers(1);
  expect(asked.at(-1)).toMatchObject({ model: "one@8", steering: ["two@8"] });

  for (const note of ["added to", "already in"]) {
    await page.getByText("Keep this prompt").last().click();
    await page.getByText(`${note} kept-questions.jsonl`).waitFor();
  }
  const { questions } = await readTextData(scratch.path("kept-questions.jsonl"));
  expect(questions).toMatchObject([{ user: MARKUP, history: [{ text: "Tea?" }, { role: "assistant" }] }]);
  expect(JSON.parse(readFileSync(scratch.path("kept-questions.jsonl"), "utf8")).messages[1].content).toBe(first[0]);
  expect(await page.locator("img").count()).toBe(0);
  await page.getByText("Read the report").click();
  expect(await page.textContent(".reason")).toBe(record.decision.reason);
});

test("on a dark phone, the tokens have the values of the library and of gRPC, and the keyboard reads them", async ({
  skip,
}) => {
  const { page, send, answers } = await playground(skip, {
    viewport: { width: 360, height: 700 },
    colorScheme: "dark",
  });
  const answer = `Tea ${MARKUP} 很好`;
  const event = { fired: { one: false }, choices: [{ delta: { content: answer } }] };
  await page.route("**/completions", (route) =>
    route.fulfill({ body: `data: ${JSON.stringify(event)}\n\ndata: [DONE]\n\n` }),
  );
  await send("Tea?");
  expect(await answers(0)).toEqual([answer, answer, answer]);
  const steered = page.locator(".answer:nth-child(2)");
  expect(await steered.locator("p.note").textContent()).toContain("The condition did not fire");
  const shown = await steered
    .locator(".token")
    .evaluateAll((all) => all.map(({ textContent, dataset }) => ({ text: textContent, value: Number(dataset.value) })));

  const vector = await loadVector(scratch.path("run/vectors/tea/one.safetensors"));
  const { tokens } = await project({ servers: [server.address], vector, question: "Tea?", answer });
  const prompts = [{ text: { system: SYSTEM, user: "Tea?", prefill: answer } }];
  const span = { part: Part.PART_ANSWER, output: SpanOutput.SPAN_OUTPUT_PROJECTIONS, directions: [0] };
  const { value } = await server.client
    .capture({ prompts, layers: [1], vectors: [floatsToBytes(vector.values)], span })
    [Symbol.asyncIterator]()
    .next();
  // The prebuilt engine's rounding depends on what else is in the batch.
  const near = (one: number) => expect.closeTo(one, 1);
  expect(tokens.map((token) => token.value)).toEqual([...bytesToFloats(value.activations[0].projections[0])].map(near));
  expect(shown).toEqual(tokens.map(({ text, value }) => ({ text, value: near(value) })));

  await steered.locator(".token").first().focus();
  await page.keyboard.press("ArrowRight");
  expect(await steered.locator("output").textContent()).toBe(
    `${JSON.stringify(shown[1].text)}: ${shown[1].value.toFixed(2).replace("-", "−")}`,
  );
  const values = shown.map((token) => token.value);
  const hues = [Math.min(...values), Math.max(...values)].map((end) =>
    steered.locator(`[data-value="${end}"]`).first().getAttribute("style"),
  );
  expect(await Promise.all(hues)).toEqual([expect.stringContaining("series-1"), expect.stringContaining("series-0")]);
  expect(await page.locator("img").count()).toBe(0);
  expect(await page.evaluate(findCutOff)).toEqual([]);
  expect(await page.evaluate(() => getComputedStyle(document.body).color)).toBe("rgb(232, 235, 240)");
});

test("the page and its routes are under the endpoint's access rules", async () => {
  const messages = [{ role: "user", content: "Hi" }];
  const wrong = { headers: { authorization: `Basic ${btoa("ann:wrong")}` } };
  const replies = await Promise.all([
    ...[fetch(url), fetch(`${url}report`, wrong), post(`${url}play/keep`, { messages })],
    post(`${url}play/keep`, { messages }, { headers: { ...BEARER.headers, origin: "http://localhost:1" } }),
    post(`${url}play/keep`, { messages: [{ role: "assistant", content: "Hi" }] }, BEARER),
    fetch(url, BEARER),
  ]);
  expect(replies.map(({ status }) => status)).toEqual([401, 401, 401, 403, 400, 200]);
  expect(replies.at(-1).headers.get("x-frame-options")).toBe("DENY");
});

test("the curve is calibration's or the exploration's, and a run's server is never used unasked", async () => {
  const vectors = await vectorsOfRun(scratch.path("run"));
  expect(() => withModelOf(vectors[0], {})).toThrow(`Give --server ${server.address}`);
  const [row] = rowsOf(vectors, {});
  const alphasOf = (changed) => strengthsOf({ ...row, ...changed }).points.map(({ alpha }) => alpha);
  const { task, method } = row.judged.result;
  const points = [9, 3, 5].map((alpha) => ({ method, layer: alpha === 5 ? 0 : 1, alpha, items: 4 }));
  const run = { ...record, explorations: [{ task, method, readout: "answer", points }] };
  expect(alphasOf({})).toEqual([8]);
  expect(alphasOf({ judged: { ...row.judged, run } })).toEqual([3, 9]);
  expect(alphasOf({ vector: { calibration: { readout: "choice", items: 4, curve: points } } })).toEqual([3, 5, 9]);
});

test("a low-rank edit is shown by its constant part at its middle block, or else by its longest component", () => {
  const block = (shift: number[]) => {
    const parts = { shift, up: [1, 0, 0, 3], down: [9, 9, 9, 9], bias: [0, 0] };
    return [
      ...packBlock(Object.fromEntries(Object.entries(parts).map(([name, own]) => [name, Float32Array.from(own)]))),
    ];
  };
  const shownOf = (...shifts: number[][]) => {
    const edit = {
      layer: 2,
      layers: [2, 3, 4],
      lowRank: { rank: 2 },
      values: Float32Array.from(shifts.flatMap(block)),
    };
    const { layer, values } = shownDirection(edit);
    return [layer, ...values];
  };
  expect(shownOf([1, 1], [5, 6], [2, 2])).toEqual([3, 5, 6]);
  expect(shownOf([1, 1], [0, 0], [2, 2])).toEqual([3, 0, 3]);
});

test("an answer streams and can be stopped, and a lost server shows in its place", async ({ skip }) => {
  const { page, send, answers } = await playground(skip);
  const endless = (route) =>
    route.continue({ postData: { ...route.request().postDataJSON(), max_tokens: 4000, temperature: 0 } });
  await page.route("**/completions", endless);
  await send("Tea?");
  await page.waitForFunction(() => [...document.querySelectorAll(".answer .said")].every((one) => one.textContent));
  await page.click("#stop");
  expect((await answers(0)).every((text) => text.length < 4000)).toBe(true);
  expect(await page.getByText("It was stopped.").count()).toBe(3);
  await expect.poll(async () => (await server.metrics()).calls_in_progress).toBe(0);

  await server.stop();
  await page.getByText("Write it again").first().click();
  await expect
    .poll(() => page.locator(".answer .fail").allTextContents(), { timeout: 20_000 })
    .toEqual([expect.stringContaining(server.address)]);
  child.kill("SIGKILL");
  await page.getByText("Write it again").first().click();
  await page.getByText("Is faithsteer play still running?").waitFor();
});
