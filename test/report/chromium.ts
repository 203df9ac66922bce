import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { findProgram } from "./find-program.js";

const executablePath = findProgram("chromium", "chromium-browser", "google-chrome");

/** Opens files in an offline Chromium. A test fails if its page logs an error or asks for another file. */
export function browserPages() {
  let launched;
  afterAll(async () => (await launched)?.close());
  return async (skip, file: string, options = {}, hash = "") => {
    skip(!executablePath, "no chromium on PATH: install it to test the report in a browser");
    launched ??= chromium.launch({ executablePath });
    const page = await (await launched).newPage({ offline: true, ...options });
    const url = pathToFileURL(file).href;
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("request", (request) => request.url().split("#")[0] !== url && problems.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url + hash);
    return page;
  };
}
