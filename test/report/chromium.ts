import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { findProgram } from "./find-program.js";

const executablePath = findProgram("chromium", "chromium-browser", "google-chrome");

/** Opens a file offline, or a served page. A test fails if its page logs an error or asks for anything from elsewhere. */
export function browserPages() {
  let launched;
  let shared;
  afterAll(async () => (await launched)?.close());
  return async (skip, file: string, options?) => {
    skip(!executablePath, "no chromium on PATH: install it to test the report in a browser");
    launched ??= chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-software-rasterizer"] });
    // A new page costs as much as a test, so those that need nothing special share one.
    const isServed = file.startsWith("http:");
    const fresh = async () => (await launched).newPage({ offline: !isServed, ...options });
    if (!options) shared ??= await fresh();
    const page = options ? await fresh() : shared;
    const url = isServed ? file : pathToFileURL(file).href;
    const isOwn = (asked: string) => (isServed ? asked.startsWith(url) : asked.split("#")[0] === url);
    // A served page shows its own failed requests, which the browser logs as well.
    const isFault = (message) => message.type() === "error" && !(isServed && /^Failed to load/.test(message.text()));
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => isFault(message) && problems.push(message.text()));
    page.on("request", (request) => !isOwn(request.url()) && problems.push(request.url()));
    onTestFinished(async () => {
      await (options ? page.close() : page.removeAllListeners());
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}
