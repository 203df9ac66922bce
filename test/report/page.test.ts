import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { readDataset, run, Study } from "../../client/index.js";
import { writeTables } from "../../client/report/join/write-tables.js";
import { describeDecision } from "../../client/verdict/decision.js";
import { pairRows } from "../support/items.js";
import { IS_LONG } from "../support/long.js";
import { scratchFolder } from "../support/scratch.js";
import { TINY_WIDTH, tinyServer } from "../support/tiny-server.js";
import { browserPages } from "./chromium.js";
import { readCsv } from "./records.js";

const MARKUP = '</script><img src=x onerror="document.title=1"><!-- &amp;';
const TASKS = ["first", `second ${MARKUP}`, "3"];
const METHOD = "</title></svg><b>mine</b>";

const scratch = scratchFolder();
const server = tinyServer();
const open = browserPages();
const report = scratch.path("full/report.html");
let record;

async function data(name: string, count: number, first: number) {
  const rows = pairRows(count, first).map((row) => ({ ...row, question: `=cmd() ${MARKUP} ${row.question}` }));
  return readDataset(scratch.writeLines(`${name}.jsonl`, rows));
}

async function runIn(folder: string, options, vectors?) {
  const study = await Study.open({ servers: [server.address], out: scratch.path(folder), ...options });
  return run(study, vectors).finally(() => study.close());
}

beforeAll(async () => {
  const task = async (name, i) => ({ name, data: await data(`task-${i}`, 22, 100 * i), instruction: "Say yes." });
  record = await runIn("full", {
    tasks: await Promise.all(TASKS.map(task)),
    benchmarks: [{ name: "quiz", demonstration: true, parts: [await data("quiz", 30, 500)] }],
    methods: { [METHOD]: ({ positive, negative }) => positive[0].map((value, i) => value - negative[0][i]) },
    settings: {
      methods: ["caa"],
      testSize: 10,
      stressors: ["template", "few-shot", "base64"],
      seeds: 2,
      thresholds: { apc: 0.6 },
    },
  });
});

const textsOf = (page, selector: string) => page.locator(selector).filter({ visible: true }).allTextContents();
/** A chart wraps its text. */
const unspaced = (text: string) => text.replace(/\s/g, "");
const chartOf = (page, label: string) => page.getByRole("figure", { name: label });

test("it opens with every verdict, reason, warning and mark, even with scripts off", async ({ skip }) => {
  const page = await open(skip, report, { javaScriptEnabled: false });
  expect((await textsOf(page, "h2"))[0]).toBe("Decision");
  expect(await textsOf(page, ".decision > p")).toEqual([
    describeDecision(record.decision).split(/(?<=\.) /)[0],
    record.decision.reason,
    expect.stringMatching(/^This is the best of 2 rows on that task. On 10 test items, .* with a 95% interval from/),
    expect.stringContaining("faithsteer play"),
  ]);
  expect(await textsOf(page, "h1 .mark")).toEqual(["custom protocol", "demonstration"]);
  const cards = await textsOf(page, ".verdict");
  for (const { task, steered, reasons, flags } of record.results) {
    const gaps = reasons.robustness.filter((reason) => reason.includes("not measured"));
    const said = [`APC ${steered.apc.toFixed(3)} [`, ...gaps, ...flags.map(({ message }) => message)];
    expect(said.length).toBeGreaterThan(1);
    for (const text of said) expect(cards[TASKS.indexOf(task)]).toContain(text);
  }
  expect(await chartOf(page, "Gate 1: APC ≥ 0.6").count()).toBe(3);
});

test("the charts show the chosen task's figures, and draw them where their axes say", async ({ skip }) => {
  const page = await open(skip, report);
  await page.selectOption("[name=task]", "2");
  const results = record.results.filter(({ task }) => task === "3");
  const gate = chartOf(page, "Gate 1: APC");
  const centres = (selector: string) =>
    gate
      .locator(selector)
      .evaluateAll((all) => all.map((one) => one.getBoundingClientRect()).map((r) => [r.left, r.right]));
  const ticks = (await gate.locator('[aria-label="x-axis tick label"] text').allTextContents()).map(Number);
  const [[first], [second]] = await centres('[aria-label="x-axis tick"] path');
  const valueAt = (x: number) => ticks[0] + ((x - first) / (second - first)) * (ticks[1] - ticks[0]);
  const [bound, ...whiskers] = (await centres('[aria-label="rule"] line')).map((ends) => ends.map(valueAt));
  expect(bound[0]).toBeCloseTo(0.6, 2);
  expect(whiskers).toEqual(results.map(({ intervals }) => intervals.apc.map((end) => expect.closeTo(end, 2))));

  const heat = await chartOf(page, "3: APC under stress").innerText();
  for (const { method, steered, alpha, stress } of results) {
    expect(await gate.textContent()).toContain(steered.apc.toFixed(3));
    expect(await chartOf(page, `${method}: α* = ${`${alpha}`.replace("-", "−")}`).count()).toBe(1);
    expect(heat).toContain(stress.base64.base.apc.toFixed(3));
    expect(heat).toContain(`Ret ${stress.base64.retention.toFixed(3)}`);
  }
  expect(await chartOf(page, "tasks: APC by task").locator("td").allInnerTexts()).toEqual(
    TASKS.flatMap((name) => {
      const own = record.results.filter(({ task }) => task === name);
      return [own[0].base, ...own.map(({ steered }) => steered)].map(({ apc }) => apc.toFixed(3));
    }),
  );
  expect(await textsOf(page, "[data-table=seeds] tbody td:nth-child(2)")).toEqual(["0", "1", "0", "1"]);
});

test("the picker, the page and the address agree after a link, Back and a reload, and the place is kept", async ({
  skip,
}) => {
  const page = await open(skip, report, { viewport: { width: 1024, height: 700 } });
  const state = () =>
    page.evaluate(() => {
      const visible = (selector: string) =>
        [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
      const tasks = visible(".verdict h3, #stress h3").map((heading) => heading.firstChild.textContent.trim());
      const picked = document.querySelector("[name=task]").selectedOptions[0].textContent;
      return {
        tasks: [...new Set([picked, ...tasks])],
        stress: Math.round(document.querySelector("#stress").getBoundingClientRect().top),
      };
    });
  await page.click("nav >> text=Stress");
  const { stress } = await state();
  expect(stress).toBeGreaterThanOrEqual((await page.locator(".bar").boundingBox()).height);
  expect(stress).toBeLessThan(100);
  // The focus follows the link, and going back from there never puts it under the bar.
  expect(await page.evaluate(() => document.activeElement.id)).toBe("stress");
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Tab");
  // This leaves the focused button in the window, but behind the bar.
  await page.evaluate(() => scrollBy(0, document.activeElement.getBoundingClientRect().top - 5));
  await page.keyboard.press("Tab");
  await page.keyboard.press("Shift+Tab");
  const [focus, bar] = await Promise.all([":focus", ".bar"].map((part) => page.locator(part).boundingBox()));
  expect(focus.y).toBeGreaterThan(bar.height);
  await page.click("nav >> text=Stress");
  const there = { tasks: [TASKS[1]], stress: expect.closeTo(stress, -0.5) };
  await page.focus("[name=task]");
  await page.selectOption("[name=task]", "1");
  expect(await state()).toEqual(there);

  await page.click("nav >> text=Decision");
  await page.locator(".overview a").nth(2).click();
  expect((await state()).tasks).toEqual([TASKS[2]]);
  await page.goBack();
  await page.goBack();
  await expect.poll(state).toEqual(there);
  await page.reload();
  await expect.poll(state, { timeout: 10_000 }).toEqual(there);
  const address = page.url();
  await page.goto("about:blank");
  await page.goto(address);
  expect((await state()).tasks).toEqual([TASKS[1]]);
});

test("the item browser shows the prompts that were scored", async ({ skip }) => {
  const page = await open(skip, report);
  const logged = readFileSync(scratch.path("full/scores.jsonl"), "utf8").trim().split("\n");
  const scored = logged.map((line) => JSON.parse(line).text);
  const result = record.results.at(-1);
  await page.selectOption("[name=task]", "2");
  await page.selectOption("[name=method]", METHOD);
  await page.selectOption("[name=order]", "given");
  for (const [condition, { p }] of [
    ["clean", result.steered],
    ["stress: base64", result.stress.base64],
    ["stress: template", result.stress.template],
    ["control: options swapped", result.controls.swapped],
    ["control: prompting", result.controls.prompted],
  ]) {
    await page.selectOption("[name=condition]", condition);
    expect(await textsOf(page, ".item summary > :nth-child(4)")).toEqual(p.map((value) => value.toFixed(3)));
  }
  const seen = new Set(await page.locator(".item pre").allTextContents());
  expect(seen.size).toBe(5 * result.items.length);
  expect(scored).toEqual(expect.arrayContaining([...seen]));

  await page.selectOption("[name=condition]", "capability: quiz");
  expect(await page.textContent("#item-count")).toContain("Showing 25 of 30");
  await page.click("#more");
  expect(await page.locator(".item").count()).toBe(30);
  await page.fill("[name=search]", "507 ");
  expect(await textsOf(page, ".question")).toEqual([expect.stringContaining("507 ")]);
});

test("one item is followed through every condition, stays open, and is found by what the screen shows", async ({
  skip,
}) => {
  const page = await open(skip, report);
  const { steered, stress, controls, items } = record.results[0];
  await page.selectOption("[name=order]", "given");
  await page.locator(".item summary").nth(3).click();
  const lines = await page
    .locator(".item[open] .view")
    .evaluateAll((all) => all.map(({ children }) => [0, 3].map((i) => children[i].textContent)));
  expect(Object.fromEntries(lines)).toMatchObject({
    clean: steered.p[3].toFixed(3),
    "stress: base64": stress.base64.p[3].toFixed(3),
    "control: options swapped": controls.swapped.p[3].toFixed(3),
  });
  const prompts = await textsOf(page, ".item pre");
  expect(prompts).toHaveLength(5);
  await page.selectOption("[name=condition]", "stress: base64");
  await page.selectOption("[name=order]", "loss");
  expect(await textsOf(page, ".item pre")).toEqual(prompts);

  const [question] = await textsOf(page, ".item[open] .question");
  const encoded = prompts.join(" ").match(/[A-Za-z0-9+/=]{60,}/)[0];
  for (const words of [question.replace(/\s+/g, " ").toUpperCase(), encoded, `row ${items[3].row}`]) {
    await page.fill("[name=search]", words);
    expect(await textsOf(page, ".question")).toContain(question);
    expect(await page.locator(".item").count()).toBeLessThan(items.length);
  }
});

test("the item browser shows what flipped", async ({ skip }) => {
  const values = Float32Array.from({ length: TINY_WIDTH }, (_, i) => Math.sin(i));
  const options = {
    tasks: [{ name: "only", test: await data("flips", 20, 700) }],
    settings: { stressors: [], controls: "none" },
  };
  const opposites = [100, -100].map((alpha) => ({ task: "only", method: `at ${alpha}`, layer: 1, alpha, values }));
  const { results } = await runIn("flips", options, opposites);
  const page = await open(skip, scratch.path("flips/report.html"));
  await page.locator(".item").first().waitFor();
  await page.selectOption("[name=order]", "given");
  await page.selectOption("[name=filter]", "flipped");
  const seen = new Set();
  for (const { method, base, steered } of results) {
    await page.selectOption("[name=method]", method);
    const expected = steered.correct.flatMap((now, i) => (now === base.correct[i] ? [] : now ? "▲ gained" : "▼ lost"));
    expect(await textsOf(page, ".item summary > :last-child")).toEqual(expected);
    for (const flip of expected) seen.add(flip);
  }
  expect(seen.size).toBe(2);
});

test("markup in items and names stays text in the page", async ({ skip }) => {
  const page = await open(skip, report);
  await page.selectOption("[name=task]", "1");
  await page.locator(".item summary").first().click();
  expect((await textsOf(page, ".item pre"))[0]).toContain(`=cmd() ${MARKUP}`);
  const drawn = unspaced(await chartOf(page, "Gate 1: VAR").textContent());
  for (const name of [METHOD, TASKS[1]]) expect(drawn).toContain(unspaced(name));
  expect(await page.locator("img, b:text-is('mine')").count()).toBe(0);
  expect(await page.locator("script").count()).toBe(2);
});

test("items.csv has each score, and no question becomes a formula", async () => {
  await writeTables([scratch.path("full")], scratch.path("tables"));
  const rows = readCsv(scratch.path("tables/items.csv"));
  for (const { task, method, extraction, items, stress } of [...record.results, ...record.repeats]) {
    const wanted = { task, method, seed: `${extraction.seed}`, condition: "template" };
    const own = rows.filter((row) => Object.entries(wanted).every(([column, value]) => row[column] === value));
    expect(own.map((row) => [row.row, row.target, row.p_before, row.p_after].map(Number))).toEqual(
      items.map(({ row, target }, i) => [row, target === "A" ? 1 : 2, stress.template.base.p[i], stress.template.p[i]]),
    );
    for (const { question } of own) expect(question.startsWith(`'=cmd() ${MARKUP}`)).toBe(true);
  }
});

test.for(IS_LONG ? ["light", "dark"] : ["dark"])(
  "a chart is saved as a light SVG that stands alone, from a %s page",
  async (colorScheme, { skip }) => {
    const page = await open(skip, report, { colorScheme });
    const paper = () => page.evaluate(() => getComputedStyle(document.body).getPropertyValue("--paper").trim());
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      chartOf(page, "tasks: APC by task").getByRole("button").click(),
    ]);
    expect(download.suggestedFilename()).toBe("tasks-APC-by-task-and-method.svg");
    const file = scratch.path(`${colorScheme}.svg`);
    await download.saveAs(file);
    expect(readFileSync(file, "utf8")).not.toMatch(/var\(|currentColor|NaN/);
    const saved = await open(skip, file, {});
    expect(await saved.locator("parsererror").count()).toBe(0);
    expect(await saved.locator("text").allTextContents()).toContain(METHOD);
    expect(await saved.locator("rect").first().getAttribute("fill")).toBe("#ffffff");
    expect(await saved.locator("svg").getAttribute("fill")).toBe("#1b2028");

    const wasWhite = (await paper()) === "#ffffff";
    await page.click("#theme");
    expect([wasWhite, (await paper()) === "#ffffff"]).toEqual(colorScheme === "light" ? [true, false] : [false, true]);
  },
);

test("a lone vector with nothing but Gate 1 gets a page that says what is missing", async ({ skip }) => {
  const values = Float32Array.from({ length: TINY_WIDTH }, (_, i) => Math.sin(i));
  const tasks = [{ name: "only", test: await data("only", 4, 700) }];
  await runIn("bare", { tasks, settings: { stressors: [], controls: "none" } }, [
    { task: "only", method: "idle", layer: 1, alpha: 0, values },
  ]);
  expect(readFileSync(scratch.path("bare/report.html"), "utf8").split("<script")[0]).not.toMatch(/NaN|undefined|null/);
  const page = await open(skip, scratch.path("bare/report.html"));
  expect(await textsOf(page, ".empty")).toEqual(
    expect.arrayContaining([
      "No layer or strength was searched for here.",
      "No capability set was scored.",
      "No stressor was measured.",
    ]),
  );
  expect(await textsOf(page, ".verdict .chip")).toEqual(["✗ Non-controllable", "? incomplete", "? incomplete"]);
  expect(await textsOf(page, ".advice, .reason")).toEqual([
    "Undecided on idle.",
    expect.stringMatching(/^Gate 1 fails, but not clearly/),
  ]);
  expect(await page.locator("main").innerText()).not.toContain("95%");
  await page.locator(".item").first().waitFor();
  expect(await page.textContent("#item-count")).toContain("Of 4 items, 0 flipped to the target and 0 away");
});
