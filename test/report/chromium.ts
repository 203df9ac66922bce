import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { findProgram } from "./find-program.js";

const executablePath = findProgram("chromium", "chromium-browser", "google-chrome");

/** Opens files in an offline Chromium. A test fails if its page logs an error or asks for another file. */
export function browserPages() {
  let launched;
  let shared;
  afterAll(async () => (await launched)?.close());
  return async (skip, file: string, options?) => {
    skip(!executablePath, "no chromium on PATH: install it to test the report in a browser");
    launched ??= chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-software-rasterizer"] });
    // A new page costs as much as a test, so those that need nothing special share one.
    const fresh = async () => (await launched).newPage({ offline: true, ...options });
    if (!options) shared ??= await fresh();
    const page = options ? await fresh() : shared;
    const url = pathToFileURL(file).href;
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("request", (request) => request.url().split("#")[0] !== url && problems.push(request.url()));
    onTestFinished(async () => {
      await (options ? page.close() : page.removeAllListeners());
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}
