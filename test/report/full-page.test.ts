import { execFileSync } from "node:child_process";
import { beforeAll, expect, test } from "vitest";
import { renderPage } from "../../client/report/page/page.js";
import { TERMS } from "../../client/report/terms.js";
import { decideRun } from "../../client/verdict/decision.js";
import { IS_LONG } from "../support/long.js";
import { scratchFolder } from "../support/scratch.js";
import { STRESSORS } from "../verdict/evidence.js";
import { browserPages } from "./chromium.js";
import { findCutOff } from "./cut-off.js";
import { findProgram } from "./find-program.js";
import { fullRecord, TASKS, TRAIT } from "./full-record.js";

/** A4 less the page's margins, in CSS pixels. */
const A4_WIDTH = Math.floor(((210 - 2 * 12) / 25.4) * 96);
const LAYOUTS = [
  { width: 360, media: "screen" },
  { width: 1024, media: "screen" },
  { width: 1280, media: "screen" },
  { width: A4_WIDTH, media: "print" },
  ...(IS_LONG ? [390, 600, 768, 1009, 1440].map((width) => ({ width, media: "screen" })) : []),
];

const scratch = scratchFolder();
const open = browserPages();
const report = scratch.path("report.html");
const mixed = scratch.path("mixed.html");
let record;

beforeAll(() => {
  const made = fullRecord();
  record = made.record;
  scratch.write("report.html", renderPage(record, made.prompts));
  // A quiz, and a trait that has only text.
  const quiz = record.results.filter(({ task }) => task === TASKS[0]).map(({ text, ...result }) => result);
  const results = [...quiz, record.results.at(-1)];
  scratch.write("mixed.html", renderPage({ ...record, results, decision: decideRun(results) }, made.prompts));
});

const shown = (page, selector: string) => page.locator(selector).filter({ visible: true }).allInnerTexts();

test("nothing is cut off on a phone, on a laptop or on A4, in light or dark", async ({ skip }) => {
  const page = await open(skip, report, {});
  await page.locator(".item summary").first().click();
  // The first task has every part of a quiz, and the last has text alone. Paper has them all.
  await page.evaluate((all) => {
    for (const fold of document.querySelectorAll(".fold")) fold.open = true;
    for (const part of document.querySelectorAll(all ? "[data-task], .print-only" : '[data-task="8"], .print-only')) {
      part.classList.remove("other-task", "print-only");
    }
  }, IS_LONG);
  for (const { width, media } of LAYOUTS) {
    await page.setViewportSize({ width, height: 800 });
    for (const colorScheme of IS_LONG || width === 360 ? ["light", "dark"] : ["dark"]) {
      await page.emulateMedia({ media, colorScheme });
      expect(await page.evaluate(findCutOff), `${width} px, ${media}, ${colorScheme}`).toEqual([]);
      const ink = await page.evaluate(() => getComputedStyle(document.body).color);
      expect(ink).toBe(colorScheme === "dark" && media === "screen" ? "rgb(232, 235, 240)" : "rgb(27, 32, 40)");
    }
    // On a laptop, every map keeps its columns.
    const stacked = await page.$$eval(".map thead", (all) => all.filter(({ clientWidth }) => clientWidth === 1).length);
    if (media === "screen") expect(stacked > 0, `${width} px`).toBe(width < 1000);
  }
});

test("figures agree, terms have their meanings, and what is saved or copied is right", async ({ skip }) => {
  const page = await open(skip, mixed, { permissions: ["clipboard-read", "clipboard-write"] });
  const [warning] = await shown(page, ".warnings li:has-text('favours the letter')");
  const [headings, cells] = await Promise.all(
    ["thead th", "tr:has(th:text-is('pca')) > *"].map((part) => shown(page, `[data-table=controls] ${part}`)),
  );
  const [a, b] = ["A", "B"].map((letter) => cells[headings.indexOf(`ΔAPC, target ${letter}`)]);
  expect([a, b]).toEqual(["+0.40", "−0.10"]);
  expect(warning).toContain(`${a} for A, ${b} for B`);

  // The paper has no figure for pca under Base64, but we do.
  const published = page.locator("[data-table=published] table").last();
  expect(await published.locator("tr:has(th:text-is('pca')) > :last-child").allInnerTexts()).toEqual([
    record.results[1].stress.base64.apc.toFixed(3),
    "–",
  ]);

  for (const [section, term] of Object.entries({
    decision: "APC",
    gates: "VAR",
    stress: "Ret",
    layer: "Dose",
    diagnostics: "FOS",
  })) {
    expect(await page.locator(`#${section} .terms li`).allTextContents()).toContain(`${term} ${TERMS[term]}`);
  }
  expect(await shown(page, "#decision dfn")).toEqual(expect.arrayContaining(["caa", "pca", "toppc", "iti"]));
  expect(await shown(page, "#stress dfn")).toEqual(expect.arrayContaining(STRESSORS));
  expect(await page.locator("#layer abbr:text-is('Dose')").first().getAttribute("title")).toBe(TERMS.Dose);

  const names = await page.evaluate(() => {
    const saved = [];
    HTMLAnchorElement.prototype.click = function () {
      saved.push(this.download.toLowerCase());
    };
    for (const button of document.querySelectorAll("figure button")) button.click();
    return saved;
  });
  expect(names).toContain("refusal-gate-2-δacc-cap-minus-0.02.svg");
  expect(new Set(names).size).toBe(await page.locator("figure").count());

  await page.click("#copy");
  await page.getByText("Copied").waitFor();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(
    /^We used FaithSteer 9.8.7 .* files of MMLU\.$/,
  );
});

test("beside a quiz, written answers stand in pairs, and can be sorted, searched and narrowed to the broken ones", async ({
  skip,
}) => {
  const page = await open(skip, mixed);
  await page.locator(".item").first().waitFor();
  expect(await shown(page, "#answers .empty, #stress h3")).toEqual(["This task has no written answers.", TASKS[0]]);
  await page.selectOption("[name=task]", "1");
  expect(await shown(page, "#answers h3, #stress h3")).toEqual(Array(2).fill(`${TRAIT} (text)`));
  const card = page.locator(".written");
  const { base, steered } = record.results.at(-1).text;
  expect(await page.getByRole("figure", { name: /caa: (α\* =|broken answers)/ }).count()).toBe(2);
  await card.getByText("Show all 12").click();
  expect(await card.locator("td p").allTextContents()).toEqual(
    base.answers.flatMap((one, i) => [one, steered.answers[i]].map(({ text }) => `${text.trim()} …`)),
  );
  await card.locator("[name=order]").selectOption("largest gain");
  const changes = steered.answers.map(({ score }, i) => score - base.answers[i].score).sort((x, y) => y - x);
  expect((await shown(card, "td b")).map((text) => Number(text.trim().slice(1, -1).replace("−", "-")))).toEqual(
    changes.map((change) => expect.closeTo(change, 2)),
  );
  const scores = steered.answers.map(({ score }) => score.toFixed(3)).sort();
  for (const [order, sorted] of Object.entries({ "lowest score": scores, "highest score": scores.toReversed() })) {
    await card.locator("[name=order]").selectOption(order);
    expect((await shown(card, "td:last-child small")).map((text) => text.split(" ")[1])).toEqual(sorted);
  }
  await card.locator("[name=filter]").selectOption("broken");
  expect(await shown(card, "tbody tr")).toEqual([expect.stringMatching(/topic 7\?.*score 0.000.*broken: loop/s)]);
  await card.locator("[name=filter]").selectOption("all");
  await card.locator("[name=search]").fill("indeed, topic 3. it has");
  expect(await shown(card, "output")).toEqual(["0 pairs of answers match, and 1 more under other prompts."]);
  await card.locator("[name=condition]").selectOption("all");
  expect(await shown(card, "tbody th small")).toEqual(["role"]);
});

test.runIf(IS_LONG)("the printed PDF has every task, column and folded note", async ({ skip }) => {
  skip(!findProgram("pdftotext"), "no pdftotext on PATH: install poppler-utils");
  const page = await open(skip, report);
  await page.pdf({ path: scratch.path("report.pdf"), format: "A4" });
  const printed = execFileSync("pdftotext", ["-raw", scratch.path("report.pdf"), "-"], { encoding: "utf8" }).replace(
    /\s/g,
    "",
  );
  const quizzes = record.results.filter(({ flags }) => flags);
  const flags = quizzes.flatMap(({ flags }) => flags);
  expect(flags.map(({ code }) => code)).toContain("borderline");
  for (const { message } of flags) expect(printed).toContain(message.replace(/\s/g, ""));
  for (const { stress } of quizzes) expect(printed).toContain(`Ret${stress.base64.retention.toFixed(3)}`);
  expect(printed.match(/Optionmass(?!the)/g)).toHaveLength(TASKS.length);
});
